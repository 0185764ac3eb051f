"""GGUF's types of one and two bits, and BitNet's architectures."""

import gguf
import numpy as np
import pytest
import torch
from checkpoints import kl_divergence, random_ids, random_model
from gguf_files import Type, convert

# The gguf package cannot write these, so they follow ggml's and bitnet.cpp's definitions.
I2_S, Q1_0, Q2_0 = 36, 41, 42
SIZES = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
UP = "blk.1.ffn_up"


def raw(data, kind, shape):
    """The writer takes any type's number, unless the bytes are unsigned."""
    return np.frombuffer(data, np.int8), kind, shape


def i2_s(weights):
    scale = np.abs(weights).max()
    codes = (np.sign(weights) + 1).astype(np.uint8).reshape(-1, 4, 32)
    blocks = codes[:, 0] << 6 | codes[:, 1] << 4 | codes[:, 2] << 2 | codes[:, 3]
    return raw(blocks.tobytes() + scale.tobytes() + bytes(28), I2_S, weights.shape)


def stored_as(kind):
    return lambda weights: (gguf.quantize(weights, kind), kind)


def random_q1_0_or_q2_0(kind, shape, random):
    """Gives the tensor and its weights. A block is an f16, then 16 bytes from the lowest bit up."""
    bits, levels = {Q1_0: (1, [-1, 1]), Q2_0: (2, [-1, 0, 1, 2])}[kind]
    blocks = random.integers(256, size=(np.prod(shape) * bits // 128, 18), dtype=np.uint8)
    scales = blocks.view(np.float16)[:, :1]
    scales[:] = random.normal(0, shape[1] ** -0.5, scales.shape)
    codes = blocks[:, 2:, None] >> np.arange(0, 8, bits) & 2**bits - 1
    weights = np.float32(levels)[codes].reshape(len(blocks), -1) * scales
    return raw(blocks.tobytes(), kind, shape), weights.reshape(shape)


@pytest.mark.parametrize("packed", [False, True])
def test_every_type_keeps_its_values(read_tensors, tmp_path, packed):
    random, shape = np.random.default_rng(0), (70, 768)
    levels = random.integers(-1, 2, shape).astype(np.float32)
    varied = levels * random.lognormal(-5, 4, (70, 3)).astype(np.float32).clip(0, 6e4).repeat(
        256, 1
    )
    tensors = {kind.name: stored_as(kind)(varied) for kind in [Type.TQ1_0, Type.TQ2_0]}
    # No quantizer writes some of these bytes, but each has a meaning.
    tensors["any TQ1_0"] = tensors["TQ1_0"][0].copy(), Type.TQ1_0
    tensors["any TQ1_0"][0].reshape(-1, 54)[:, :52] = random.integers(256, size=(70 * 3, 52))
    expected = {name: gguf.dequantize(*tensor) for name, tensor in tensors.items()}
    expected["I2_S"] = levels * np.float32(0.123456789)
    tensors["I2_S"] = i2_s(expected["I2_S"])
    tensors["Q1_0"], expected["Q1_0"] = random_q1_0_or_q2_0(Q1_0, shape, random)
    tensors["Q2_0"], expected["Q2_0"] = random_q1_0_or_q2_0(Q2_0, shape, random)

    path = convert(tmp_path / "types.gguf", random_model("llama"), tensors=tensors)
    for name, values in read_tensors(path, list(tensors), packed=packed).items():
        np.testing.assert_array_equal(values, expected[name], name)


def projections(model):
    """Each matrix of the layers, under its name in GGUF."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if name.endswith("_proj.weight"):
            yield names.get_name(name.removesuffix(".weight")), weight.detach().numpy()


def assert_runs(thinbit, isas, path, model, stored_format):
    ids = random_ids(70)
    with torch.no_grad():
        reference = model.eval()(torch.from_numpy(ids)).logits.numpy()
    assert reference.std() > 0.5
    np.testing.assert_allclose(thinbit.logits(path, ids, "--precision", "f32"), reference, 0, 1e-3)
    for isa in isas:
        assert kl_divergence(reference, thinbit.logits(path, ids, "--isa", isa)) < 5e-3, isa
    formats = thinbit.json("inspect", path)["formats"]
    assert {name for label, name in formats.items() if "_proj" in label} == {stored_format}


@pytest.mark.parametrize(
    ("architecture", "store", "scale_apart", "stored_format"),
    [
        ("bitnet-b1.58", i2_s, False, "ternary g128 channel-scales"),
        ("bitnet-25", stored_as(Type.F16), False, "ternary g128 channel-scales"),
        ("bitnet", stored_as(Type.TQ1_0), False, "ternary g128"),
        ("bitnet", stored_as(Type.TQ2_0), True, "ternary g128"),
        ("bitnet", stored_as(Type.F16), True, "ternary g128 channel-scales"),
    ],
)
def test_bitnet(thinbit, isas, tmp_path, architecture, store, scale_apart, stored_format):
    activation = "silu" if architecture == "bitnet" else "relu2"
    model = random_model("bitnet", **SIZES, hidden_act=activation)
    tensors = {}
    for name, weights in projections(model):
        scale = np.float32(np.float16(np.abs(weights).mean()))
        levels = (weights / scale).round().clip(-1, 1)
        weights[:] = levels * scale
        tensors[name + ".weight"] = store(levels if scale_apart else weights)
        tensors[name + ".scale"] = scale[None] if scale_apart else None
    path = convert(tmp_path / "model.gguf", model, tensors=tensors, architecture=architecture)
    assert_runs(thinbit, isas, path, model, stored_format)


@pytest.mark.parametrize(("kind", "stored_format"), [(Q1_0, "sign1 g128"), (Q2_0, "int2 g64")])
def test_one_and_two_bits_run_as_stored(thinbit, isas, tmp_path, kind, stored_format):
    model, random, tensors = random_model("qwen3", **SIZES), np.random.default_rng(0), {}
    for name, weights in projections(model):
        tensors[name + ".weight"], weights[:] = random_q1_0_or_q2_0(kind, weights.shape, random)
    path = convert(tmp_path / "model.gguf", model, tensors=tensors)
    assert_runs(thinbit, isas, path, model, stored_format)


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ({UP + ".scale": np.ones(2, np.float32)}, "must be one number"),
        ({UP + ".weight": (np.full((512, 66), 0x30, np.uint8), Type.TQ2_0)}, "not ternary"),
        ({UP + ".weight": raw(bytes(512 * 64), I2_S, (512, 256))}, "cut short or damaged"),
    ],
)
def test_damage_is_named(thinbit, tmp_path, tensors, cause):
    model = random_model("bitnet", **SIZES)
    message = thinbit.error("inspect", convert(tmp_path / "bad.gguf", model, tensors=tensors))
    assert UP in message
    assert cause in message
