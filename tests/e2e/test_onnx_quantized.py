"""Graphs that ONNX Runtime has quantized, against its own results."""

import numpy as np
import pytest
from onnx_families import random_inputs, write_model
from onnx_runs import infer, node, normal, reference, relative_error, write_graph
from onnxruntime import quantization
from onnxruntime.quantization import QuantType


class Reader(quantization.CalibrationDataReader):
    def __init__(self, family):
        self.samples = (random_inputs(family, seed=seed) for seed in range(4))

    def get_next(self):
        return next(self.samples, None)


def assert_close(thinbit, quantized, original, inputs):
    """One byte that rounds the other way changes all after it, but by less than quantizing did."""
    expected = reference(quantized, inputs)["output"]
    cost = relative_error(expected, reference(original, inputs)["output"])
    compiled = quantized.with_suffix(".thinbit")
    thinbit.json("compile", quantized, "-o", compiled)
    found = infer(thinbit, quantized, inputs)["output"]
    assert relative_error(found, expected) < 0.7 * cost
    np.testing.assert_array_equal(infer(thinbit, compiled, inputs)["output"], found)


@pytest.mark.parametrize(
    ("family", "activations", "weights", "per_channel"),
    [
        ("resnet", QuantType.QUInt8, QuantType.QInt8, True),
        ("mobilenet_v3", QuantType.QInt8, QuantType.QInt8, False),
        ("res2net", QuantType.QUInt8, QuantType.QUInt8, False),
    ],
)
def test_qdq_runs_as_stored(thinbit, tmp_path, family, activations, weights, per_channel):
    original, quantized = write_model(tmp_path / "a.onnx", family), tmp_path / "b.onnx"
    options = {"activation_type": activations, "weight_type": weights, "per_channel": per_channel}
    quantization.quantize_static(original, quantized, Reader(family), **options)
    assert_close(thinbit, quantized, original, random_inputs(family, seed=9))
    graph = thinbit.json("inspect", quantized, "--graph")["graph"]
    assert ("channel-scales[" in graph) == (weights == QuantType.QInt8)


def test_dynamic_quantization_runs_as_stored(thinbit, tmp_path):
    original, quantized = write_model(tmp_path / "a.onnx", "bert"), tmp_path / "b.onnx"
    # With the full range, ONNX Runtime's own products saturate on AVX2 without VNNI.
    quantization.quantize_dynamic(original, quantized, per_channel=True, reduce_range=True)
    assert_close(thinbit, quantized, original, random_inputs("bert"))


def test_integer_products_are_exact_at_the_ends_of_the_range(thinbit, isas, tmp_path):
    random = np.random.default_rng(0)
    x = {"x": random.integers(0, 256, (9, 200), np.uint8)}
    weights = random.integers(-128, 128, (200, 30), np.int8)
    x["x"][0], weights[:, 0], weights[:, 1] = 255, 127, -128
    model = write_graph(tmp_path / "m.onnx", [node("MatMulInteger", "x w")], x, {"w": weights})
    for isa in isas:
        np.testing.assert_array_equal(
            infer(thinbit, model, x, "--isa", isa)["y"], x["x"].astype(int) @ weights
        )


@pytest.mark.parametrize(("bits", "zeros"), [(4, ""), (4, "z"), (8, "z")])
def test_matmul_n_bits_keeps_its_codes(thinbit, tmp_path, bits, zeros):
    random = np.random.default_rng(0)
    constants = {
        "w": random.integers(0, 256, (20, 3, 4 * bits), np.uint8),
        "s": normal(60),
        "z": random.integers(0, 256, (20, (3 * bits + 7) // 8), np.uint8),
    }
    sizes = {"K": 80, "N": 20, "bits": bits, "block_size": 32}
    nodes = [node("MatMulNBits", f"x w s {zeros}", domain="com.microsoft", **sizes)]
    x = {"x": normal(3, 80)}
    model = write_graph(tmp_path / "m.onnx", nodes, x, constants)
    expected = reference(model, x)["y"]
    assert relative_error(infer(thinbit, model, x, "--precision", "f32")["y"], expected) < 1e-5
    assert relative_error(infer(thinbit, model, x)["y"], expected) < 0.03
    assert f"int{bits} g32 f32-scales" in thinbit.json("inspect", model, "--graph")["graph"]
