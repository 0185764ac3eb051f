"""Float ONNX models, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_families import FAMILIES, random_inputs, write_model
from onnx_runs import infer, node, normal, reference, relative_error, try_infer, write_graph

# The exporter for the newest opsets is slow, and these have the ops that came with them.
CASES = [(family, opset) for family in FAMILIES for opset in (11, 17)] + [
    ("bert", 25),
    ("yolo", 25),
]
FUSED_AWAY = {
    "Relu",
    "Relu6",
    "HardSwish",
    "HardSigmoid",
    "Mish",
    "ErfGelu",
    "Erf",
    "Sqrt",
    "Tanh",
    "BatchMatmul",
}


def assert_matches(thinbit, model, inputs, *options):
    expected = reference(model, inputs)
    found = infer(thinbit, model, inputs, *options)
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert relative_error(found[name], array) < 1e-5, name
    return found


@pytest.mark.parametrize(("family", "opset"), CASES)
def test_a_family_matches_and_is_fused(thinbit, isas, tmp_path, family, opset):
    model = write_model(tmp_path / "model.onnx", family, opset)
    for batch, isa in enumerate(isas, 1):
        inputs = random_inputs(family, batch, length=30 * batch)
        found = assert_matches(thinbit, model, inputs, "--isa", isa, "--threads", 3)
    np.testing.assert_array_equal(
        infer(thinbit, model, inputs, "--threads", 1)["output"], found["output"]
    )
    ops = thinbit.json("inspect", model)["ops"]
    assert not FUSED_AWAY & ops.keys()
    # Images change their layout once, as they come in.
    assert ops.get("Copy", 0) <= {"shufflenet_v2": 4, "vit": 2, "yolo": 8}.get(family, 1)


@pytest.mark.parametrize("seed", range(12))
def test_any_convolution_with_a_batch_norm_matches(thinbit, tmp_path, seed):
    random = np.random.default_rng(seed)
    groups, depth, width = random.integers(1, [4, 20, 40]).tolist()
    depth = 1 if seed % 3 == 0 else depth
    taps, strides, dilations = random.integers(1, 4, (3, 2)).tolist()
    channels = groups * width
    constants = {name: normal(channels, seed=i) for i, name in enumerate("bgsm")}
    constants |= {"w": normal(channels, depth, *taps), "v": normal(channels) ** 2}
    window = {"strides": strides, "dilations": dilations, "pads": random.integers(0, 3, 4).tolist()}
    nodes = [
        node("Conv", "x w b", "c", group=groups, **window),
        node("BatchNormalization", "c g s m v"),
    ]
    inputs = {"x": normal(2, groups * depth, 9, 17)}
    assert_matches(thinbit, write_graph(tmp_path / "m.onnx", nodes, inputs, constants), inputs)


@pytest.mark.parametrize(
    ("opset", "op", "inputs", "attributes"),
    [
        (11, "Squeeze", "x", {"axes": [1]}),
        (13, "Squeeze", "x axes", {}),
        (12, "Softmax", "x", {"axis": 2}),
        (13, "Softmax", "x", {"axis": 2}),
        (12, "Softmax", "x", {}),
        (13, "Softmax", "x", {}),
        (17, "ReduceMean", "x", {"axes": [0, 2]}),
        (18, "ReduceMean", "x axes", {}),
    ],
)
def test_an_op_means_what_its_opset_says(thinbit, tmp_path, opset, op, inputs, attributes):
    x = {"x": normal(2, 1, 3, 4)}
    model = write_graph(
        tmp_path / "m.onnx", [node(op, inputs, **attributes)], x, {"axes": [1]}, opset
    )
    assert_matches(thinbit, model, x)


def test_an_inner_value_that_is_an_output_survives_fusion(thinbit, tmp_path):
    nodes = [
        node("MatMul", "x w", "p"),
        node("Sigmoid", "p", "s"),
        node("Mul", "p s"),
        node("Concat", "y s x", "z", axis=1),
    ]
    x = {"x": normal(7, 20)}
    assert_matches(
        thinbit,
        write_graph(tmp_path / "m.onnx", nodes, x, {"w": normal(20, 9)}, outputs="y s p z"),
        x,
    )


def test_weights_that_follow_the_shape_are_not_kept_for_another(thinbit, tmp_path):
    nodes = [
        node("Size", "x", "n"),
        node("Cast", "n", "f", to=1),
        node("MatMul", "x w", "p"),
        node("Mul", "p f"),
    ]
    model = write_graph(tmp_path / "m.onnx", nodes, {"x": ("f4", ["rows", 8])}, {"w": normal(8, 8)})
    thinbit.json("compile", model, "-o", tmp_path / "m.thinbit")
    x = {"x": normal(5, 8)}
    assert (
        relative_error(infer(thinbit, tmp_path / "m.thinbit", x)["y"], reference(model, x)["y"])
        < 1e-6
    )


def test_all_unsupported_ops_are_listed_at_once(thinbit, tmp_path):
    nodes = [node("Det", "x", "a"), node("Relu", "a", "b"), node("Hardmax", "b")]
    model = write_graph(tmp_path / "m.onnx", nodes, {"x": normal(2, 2)})
    assert "unsupported ops: Det, Hardmax" in thinbit.error("inspect", model)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, "the input 'ids' is missing"),
        ({"other": np.array([1])}, "no input 'other'"),
        ({"ids": np.array([1.0])}, "must be i64, and not f64"),
        ({"ids": np.zeros((1, 1, 1), np.int64)}, "must have the shape [-1]"),
        ({"ids": np.array([1, 5])}, "the index 5 is outside a table of 5"),
    ],
)
def test_a_bad_input_is_named(thinbit, tmp_path, inputs, cause):
    model = write_graph(
        tmp_path / "m.onnx", [node("Gather", "w ids")], {"ids": ("i8", ["n"])}, {"w": normal(5, 3)}
    )
    assert cause in try_infer(thinbit, model, inputs)


def test_an_output_stays_in_its_folder(thinbit, tmp_path):
    x = {"x": normal(3)}
    model = write_graph(tmp_path / "m.onnx", [node("Neg", "x", "../up")], x, outputs="../up")
    np.testing.assert_array_equal(infer(thinbit, model, x)[".._up"], -x["x"])


@pytest.fixture
def external(tmp_path):
    """A model whose weights are in a second file, and a function that points it elsewhere."""
    (tmp_path / "model").mkdir()
    x = {"x": normal(2, 30)}
    path = write_graph(
        tmp_path / "model" / "m.onnx", [node("MatMul", "x w")], x, {"w": normal(30, 20)}
    )
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="data")

    def point_to(location):
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = str(location)
        path.write_bytes(model.SerializeToString())

    return path, x, point_to


def test_external_data_works_also_through_the_links_of_a_hub_cache(thinbit, external, tmp_path):
    path, x, _ = external
    expected = assert_matches(thinbit, path, x)
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate(list(path.parent.iterdir())):
        file.rename(tmp_path / "blobs" / str(number))
        file.symlink_to(f"../blobs/{number}")
    np.testing.assert_array_equal(infer(thinbit, path, x)["y"], expected["y"])


def test_external_data_outside_the_folder_is_refused(thinbit, external, tmp_path):
    path, x, point_to = external
    (path.parent / "data").rename(tmp_path / "secret")
    assert "is missing" in try_infer(thinbit, path, x)
    (path.parent / "link").symlink_to(tmp_path / "secret")
    for location in ("../secret", tmp_path / "secret", "link"):
        point_to(location)
        assert "outside the model's folder" in try_infer(thinbit, path, x)


def test_a_cut_file_is_refused(thinbit, tmp_path):
    path = write_graph(
        tmp_path / "m.onnx", [node("Add", "x w")], {"x": normal(3)}, {"w": normal(3)}
    )
    whole = path.read_bytes()
    for size in range(0, len(whole) - 25, 3):
        path.write_bytes(whole[:size])
        assert "m.onnx" in thinbit.error("inspect", path)


def test_verbs_and_options_of_language_models_are_refused(thinbit, tmp_path):
    path = write_graph(tmp_path / "m.onnx", [node("Relu", "x")], {"x": normal(3)})
    assert "needs a language model" in thinbit.error("run", path, "Hello")
    assert "--kv is for language models" in thinbit.error("bench", path, "--kv", "f32")
    assert thinbit.json("bench", path, "--repeat", 2)["latency_ms"] > 0
