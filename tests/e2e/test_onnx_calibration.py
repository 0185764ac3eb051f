"""Quantizing a graph: calibration, the search, the file, the report and the export."""

import functools
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_families import FAMILIES, IMAGE_SIZE, VOCABULARY, random_inputs, write_model
from onnx_runs import infer, node, normal, reference, relative_error, try_infer, write_graph
from PIL import Image
from tokenizers import BertWordPieceTokenizer


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Gives a family's model and its samples. BERT's have only the lengths 7 and 19."""

    @functools.cache
    def prepare(family, opset=17):
        folder = tmp_path_factory.mktemp(family)
        (folder / "data").mkdir()
        for seed in range(16):
            inputs = random_inputs(family, 2, 7 + seed % 2 * 12, 100 + seed)
            np.savez(folder / "data" / f"{seed}.npz", **inputs)
        return write_model(folder / "model.onnx", family, opset), folder / "data"

    return prepare


def quantize(thinbit, model, data, output, *options):
    return thinbit.json("compile", model, "--calibration", data, "-o", output, *options)


@pytest.mark.parametrize(("family", "opset"), [*((family, 17) for family in FAMILIES), ("vit", 11)])
def test_int8_stays_close_and_exports(thinbit, prepared, isas, tmp_path, family, opset):
    model, data = prepared(family, opset)
    file, exported = tmp_path / "m.thinbit", tmp_path / "m.onnx"
    report = quantize(thinbit, model, data, file, "--agreement", 0)
    assert not any(layer["raised"] for layer in report["layers"])
    assert all("int" in layer["precision"] for layer in report["layers"])
    inputs = random_inputs(family, batch=3)
    expected = reference(model, inputs)["output"]
    for isa in isas:
        found = infer(thinbit, file, inputs, "--isa", isa, "--threads", 3)["output"]
        assert 0 < relative_error(found, expected) < 0.06
    np.testing.assert_array_equal(infer(thinbit, file, inputs, "--threads", 1)["output"], found)

    thinbit.json("export", file, "-o", exported)
    assert "DequantizeLinear" in {each.op_type for each in onnx.load(exported).graph.node}
    onnx.checker.check_model(exported)
    assert relative_error(reference(exported, inputs)["output"], expected) < 0.06


# Each file has the format version that starts its name. Neither it nor its arrays may change.
@pytest.mark.parametrize("name", ["1-efficientnet", "1-bert"])
def test_a_released_file_opens_whole(thinbit, isas, tmp_path, name):
    file = Path(__file__).with_name("released") / f"{name}.thinbit"
    inputs = dict(np.load(file.with_suffix(".npz")))
    expected = inputs.pop("output")
    for isa in isas:
        found = infer(thinbit, file, inputs, "--isa", isa)["output"]
        assert relative_error(found, expected) < 0.025
    thinbit.json("export", file, "-o", tmp_path / "m.onnx")


def test_values_that_become_one_at_another_shape_keep_their_grids(thinbit, tmp_path):
    nodes = [
        node("Slice", "x zero one axis", "top"),
        node("Conv", "top w", "z"),
        node("Conv", "x w"),
    ]
    constants = {"w": normal(8, 8, 1, 1), "zero": [0], "one": [1], "axis": [2]}
    declared = {"x": ("f4", [1, 8, "height", 40])}
    model = write_graph(tmp_path / "m.onnx", nodes, declared, constants, outputs="y z")
    sample = normal(1, 8, 2, 40)
    sample[:, :, 1] *= 2
    np.save(tmp_path / "x.npy", sample)
    quantize(thinbit, model, tmp_path, tmp_path / "m.thinbit", "--agreement", 0)
    x = {"x": sample[:, :, :1]}
    found = infer(thinbit, tmp_path / "m.thinbit", x)
    for name, expected in reference(model, x).items():
        assert relative_error(found[name], expected) < 0.06


@pytest.mark.parametrize("precision", ["f32", "int8", "int4"])
def test_squeeze_and_excite_runs_in_the_next_product(thinbit, tmp_path, precision):
    nodes = [
        node("MaxPool", "image", "x", kernel_shape=[2, 2]),
        node("GlobalAveragePool", "x", "mean"),
        node("Conv", "mean v shut", "scores"),
        node("Sigmoid", "scores", "gates"),
        node("Mul", "gates x", "scaled"),
        node("Conv", "scaled w"),
    ]
    # The gates are nearly shut, so a grid for x would be far too coarse.
    constants = {"v": normal(22, 22, 1, 1), "shut": np.full(22, -5, "f4"), "w": normal(9, 22, 1, 1)}
    x = {"image": normal(3, 22, 15, 15) - 1}
    model = write_graph(tmp_path / "m.onnx", nodes, x, constants)
    np.save(tmp_path / "x.npy", x["image"])
    options = ["--calibration", tmp_path, "--precision", precision, "--agreement", 0]
    ops = thinbit.json("inspect", model, *options)["ops"]
    assert (ops["ExcitedLinear"], ops.get("Mul"), ops.get("Quantize")) == (1, None, None)
    found = infer(thinbit, model, x, *options, "--threads", 3)["y"]
    limit = {"f32": 2e-5, "int8": 0.03, "int4": 0.15}[precision]
    assert relative_error(found, reference(model, x)["y"]) < limit


@pytest.mark.parametrize("precision", ["int8", "int4", "int3"])
def test_rounding_errors_cancel_where_inputs_move_together(thinbit, tmp_path, precision):
    mixing, weights = normal(12, 1200), normal(1200, 300)
    x = {"x": normal(200, 12, seed=9) @ mixing}
    model = write_graph(tmp_path / "m.onnx", [node("MatMul", "x w")], x, {"w": weights})
    for seed in range(12):
        np.save(tmp_path / f"{seed}.npy", normal(200, 12, seed=seed + 10) @ mixing)
    options = ["--precision", precision, "--activations", "bf16" if precision == "int8" else "int8"]
    plain, calibrated = (
        relative_error(infer(thinbit, model, x, *options, *more)["y"], x["x"] @ weights)
        for more in ([], ["--calibration", tmp_path, "--agreement", 0])
    )
    assert calibrated < plain / 2


def test_a_table_of_embeddings_is_rounded_and_exported(thinbit, tmp_path):
    table, ids = normal(3000, 64), {"ids": np.array([[0, -1, 2999, 1234]])}
    model = write_graph(tmp_path / "m.onnx", [node("Gather", "table ids")], ids, {"table": table})
    file, exported = tmp_path / "m.thinbit", tmp_path / "e.onnx"
    assert thinbit.json("compile", model, "--precision", "int8", "-o", file)["bits_per_weight"] < 10
    found = infer(thinbit, file, ids)["y"]
    assert 0 < relative_error(found, table[ids["ids"]]) < 0.01
    thinbit.json("export", file, "-o", exported)
    np.testing.assert_array_equal(reference(exported, ids)["y"], found)
    assert "3000" in try_infer(thinbit, file, {"ids": ids["ids"] + 1})
    np.testing.assert_array_equal(infer(thinbit, model, ids)["y"], table[ids["ids"]])


@pytest.mark.parametrize(
    "table",
    [
        *(np.triu(np.full((1024, 64), mask, "f4")) for mask in (-np.inf, -10000)),
        np.eye(1024, dtype="i1"),
    ],
)
def test_a_table_of_masks_or_integers_stays_exact(thinbit, tmp_path, table):
    ids = {"ids": np.array([3, 1023])}
    model = write_graph(tmp_path / "m.onnx", [node("Gather", "table ids")], ids, {"table": table})
    thinbit.json("compile", model, "--precision", "int4", "-o", tmp_path / "m.thinbit")
    np.testing.assert_array_equal(
        infer(thinbit, tmp_path / "m.thinbit", ids)["y"], table[ids["ids"]]
    )


def test_a_table_that_is_also_a_head_exports_from_its_file(thinbit, tmp_path):
    nodes = [
        node("Gather", "table ids", "x"),
        node("Transpose", "table", "w"),
        node("MatMul", "x w"),
    ]
    ids = {"ids": np.array([3, 1023])}
    model = write_graph(tmp_path / "m.onnx", nodes, ids, {"table": normal(1024, 64)})
    thinbit.json("compile", model, "--precision", "int8", "-o", tmp_path / "m.thinbit")
    thinbit.json("export", tmp_path / "m.thinbit", "-o", tmp_path / "e.onnx")
    found = reference(tmp_path / "e.onnx", ids)["y"]
    assert relative_error(found, reference(model, ids)["y"]) < 0.02


def test_images_of_any_sizes_calibrate_a_convolution(thinbit, tmp_path):
    declared = {"x": ("f4", ["batch", 8, "height", "width"])}
    nodes = [node("Conv", "x w", pads=[1] * 4)]
    model = write_graph(tmp_path / "m.onnx", nodes, declared, {"w": normal(16, 8, 3, 3)})
    for index, (batch, size) in enumerate([(4, 300), (1, 5), (2, 31), (1, 8), (1, 64)]):
        np.save(tmp_path / f"{index}.npy", normal(batch, 8, size, size + 1))
    quantize(thinbit, model, tmp_path, tmp_path / "m.thinbit", "--agreement", 0)
    x = {"x": normal(1, 8, 20, 20)}
    found = infer(thinbit, tmp_path / "m.thinbit", x)["y"]
    assert relative_error(found, reference(model, x)["y"]) < 0.03


def test_a_fused_group_rounds_once(thinbit, prepared):
    model, data = prepared("resnet")
    ops = thinbit.json("inspect", model, "--calibration", data, "--agreement", 0)["ops"]
    assert (ops["Quantize"], ops.get("Dequantize"), ops.get("Add")) == (1, None, None)


@pytest.mark.parametrize("method", ["min-max", "percentile", "kl", "mse"])
def test_each_method_gives_the_same_file_on_any_threads(thinbit, prepared, tmp_path, method):
    files = [tmp_path / f"{threads}.thinbit" for threads in (1, 3)]
    for file in files:
        options = ["--calibrator", method, "--agreement", 0, "--threads", file.stem]
        assert quantize(thinbit, *prepared("efficientnet"), file, *options)["cosine"] > 0.995
    assert files[0].read_bytes() == files[1].read_bytes()


def test_the_worst_layers_are_raised_until_the_target_is_met(thinbit, prepared, tmp_path):
    model, data = prepared("bert")
    file = tmp_path / "m.thinbit"
    low = quantize(thinbit, model, data, file, "--precision", "int4", "--agreement", 0)
    target = 1 - (1 - low["cosine"]) / 3
    report = quantize(thinbit, model, data, file, "--precision", "int4", "--agreement", target)
    assert report["target_met"]
    assert report["cosine"] >= target
    raised = [layer["raised"] for layer in report["layers"]]
    assert raised[np.argmax([layer["error"] for layer in low["layers"]])]
    assert not all(raised)
    assert (
        thinbit.json("eval", file, "--reference", model, "--data", data)["cosine"] > low["cosine"]
    )


def test_a_plan_fixes_a_layer_and_reads_back(thinbit, prepared, tmp_path):
    model, data = prepared("mobilenet_v2")
    plan, file = tmp_path / "plan.json", tmp_path / "m.thinbit"
    first = thinbit.json("inspect", model)["plan"][0]["part"]
    plan.write_text(json.dumps([{"part": first, "precision": "A_INT8_W_INT4"}]))
    report = quantize(thinbit, model, data, file, "--plan", plan, "--agreement", 1)
    assert not report["target_met"]
    printed = thinbit.json("inspect", file)
    assert [entry["precision"] for entry in printed["plan"]][:2] == ["normal4 g64", "f32"]
    plan.write_text(json.dumps(printed))
    assert thinbit.json("inspect", model, "--plan", plan)["plan"] == printed["plan"]
    plan.write_text(json.dumps([{"part": "typo", "precision": "F32"}]))
    assert "entry 1: there is no layer 'typo'" in thinbit.error("inspect", model, "--plan", plan)


def test_an_encoder_runs_at_any_length_alone_or_padded(thinbit, prepared, tmp_path):
    model, data = prepared("bert")
    quantize(thinbit, model, data, tmp_path / "m.thinbit")
    for length in (1, 128):
        inputs = random_inputs("bert", 1, length)
        found = infer(thinbit, tmp_path / "m.thinbit", inputs)["output"]
        assert relative_error(found, reference(model, inputs)["output"]) < 0.06
    inputs["attention_mask"][:, 9:] = 0
    padded = infer(thinbit, tmp_path / "m.thinbit", inputs)["output"]
    alone = infer(thinbit, tmp_path / "m.thinbit", {name: x[:, :9] for name, x in inputs.items()})
    np.testing.assert_array_equal(padded[:, :9], alone["output"])


def test_an_encoder_takes_text(thinbit, tmp_path):
    model, file = write_model(tmp_path / "model.onnx", "bert"), tmp_path / "m.thinbit"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat", "##s", "sat"][:VOCABULARY]
    tokenizer = BertWordPieceTokenizer({word: i for i, word in enumerate(words)})
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 20}')
    (tmp_path / "lines.txt").write_text("\ufeffA cat sat\r\n\r\nsat\r" + "cats " * 99 + "\r\n")
    assert quantize(thinbit, model, tmp_path / "lines.txt", file)["calibration_samples"] == 2
    thinbit.json("infer", file, "--text", "A cats purr", "--output", tmp_path)
    ids = np.array([tokenizer.encode("A cats purr").ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    assert (
        relative_error(np.load(tmp_path / "output.npy"), reference(model, inputs)["output"]) < 0.06
    )
    assert "the model takes 20" in thinbit.error(
        "infer", file, "--text", "a " * 30, "--output", tmp_path
    )


def test_images_take_the_models_preprocessing_and_strays_are_skipped(thinbit, tmp_path):
    model, file = write_model(tmp_path / "model.onnx", "resnet"), tmp_path / "m.thinbit"
    config = {
        "image_processor_type": "ViTImageProcessor",
        "size": IMAGE_SIZE,
        "image_std": [0.2] * 3,
    }
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    photos = tmp_path / "fotos é" / "class 1"
    photos.mkdir(parents=True)
    for i in range(8):
        pixels = np.random.default_rng(i).integers(0, 32 * (i + 1), (50, 70, 3), np.uint8)
        Image.fromarray(pixels).save(photos / f"{i}.{'PNG' if i % 2 else 'jpg'}")
    for stray in ("notes.txt", "._1.PNG", ".DS_Store"):
        (photos / stray).write_text("not an image")
    assert quantize(thinbit, model, photos.parent, file)["calibration_samples"] == 6
    (tmp_path / "preprocessor_config.json").unlink()
    thinbit.json("infer", file, "--input", photos / "5.PNG", "--output", tmp_path)
    image = Image.open(photos / "5.PNG").resize((IMAGE_SIZE, IMAGE_SIZE), Image.BILINEAR)
    x = ((np.asarray(image, np.float32) / 255 - 0.5) / 0.2).transpose(2, 0, 1)[None]
    assert (
        relative_error(np.load(tmp_path / "output.npy"), reference(model, {"images": x})["output"])
        < 0.06
    )
    (photos / "9.jpg").write_text("not an image")
    assert "9.jpg" in thinbit.error("compile", model, "--calibration", photos, "-o", file)


def test_bad_samples_are_named_and_leave_no_file(thinbit, prepared, tmp_path):
    model, file = prepared("resnet")[0], tmp_path / "m.thinbit"
    arguments = ["compile", model, "--calibration", tmp_path, "-o", file]
    assert "has no JPEG" in thinbit.error(*arguments)
    np.save(tmp_path / "bad.npy", np.full((3, IMAGE_SIZE, IMAGE_SIZE), np.nan))
    assert re.search("bad.npy.*not finite", thinbit.error(*arguments))
    np.save(tmp_path / "bad.npy", np.zeros((3, 5)))
    assert re.search("bad.npy.*must have the shape", thinbit.error(*arguments))
    assert not file.exists()


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_samples(thinbit, tmp_path):
    x = {"x": normal(1, 4, 128, 128)}
    nodes = [node("Conv", "x w", "c"), node("GlobalAveragePool", "c")]
    model = write_graph(tmp_path / "m.onnx", nodes, x, {"w": normal(4, 4, 1, 1)})
    np.save(tmp_path / "x.npy", x["x"])
    peaks = []
    for count in (300, 1200):
        (tmp_path / str(count)).mkdir()
        for i in range(count):
            (tmp_path / str(count) / f"{i}.npy").hardlink_to(tmp_path / "x.npy")
        options = ["--calibration", tmp_path / str(count), "--repeat", 1]
        peaks.append(thinbit.json("bench", model, *options)["peak_rss_bytes"])
    assert peaks[1] - peaks[0] < 900 * x["x"].nbytes / 20


@pytest.mark.unsanitized
def test_the_report_shows_in_a_browser_and_names_stay_text(thinbit, tmp_path):
    name = "<img/src=x><script>document.title=1</script>"
    nodes = [node("MatMul", "x w", name), node("Relu", name, "r"), node("MatMul", "r w")]
    model = write_graph(tmp_path / "m.onnx", nodes, {"x": normal(1, 64)}, {"w": normal(64, 64)})
    np.save(tmp_path / "x.npy", normal(1, 64))
    page = tmp_path / "report.html"
    quantize(thinbit, model, tmp_path, tmp_path / "m.thinbit", "--report", page, "--agreement", 0)
    assert not re.search(r"https?:|url\(", page.read_text())

    def browse(option):
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            "--window-size=900,900",
        ]
        command = ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", option, page.as_uri()]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    dom = browse("--dump-dom")
    assert (dom.count("<rect"), dom.count("<img"), dom.count("<script")) == (4, 0, 0)
    assert "&lt;script&gt;" in dom
    browse(f"--screenshot={tmp_path}/page.png")
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"))
    assert (pixels == (0x3B, 0x78, 0xC3)).all(axis=2).sum() > 5000
