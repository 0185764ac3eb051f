"""BitNet's checkpoints against transformers, and float matrices that are ternary already."""

import shutil

import numpy as np
import pytest
import torch
from checkpoints import edit_json, kl_divergence, random_ids, random_model, reference_logits
from safetensors.torch import load_file, save_file
from transformers.integrations import bitnet

F32 = ["--precision", "f32"]
TERNARY = "ternary g128 channel-scales"
AUTO = {"linear_class": "autobitlinear"}
ONLINE = AUTO | {"quantization_mode": "online"}
UP = "model.layers.1.mlp.up_proj"


@pytest.fixture(autouse=True)
def no_compiler():
    with torch.compiler.set_stance("force_eager"):
        yield


def write_bitnet(folder, kind, settings, form, skipped=("lm_head", "embed_tokens"), **config):
    """`form` takes a latent matrix's levels and their magnitude, and gives the module's tensors."""
    random_model(kind, **config).save_pretrained(folder)
    tensors = load_file(folder / "model.safetensors")
    for name, weight in list(tensors.items()):
        if form and weight.dim() == 2 and not any(word in name for word in skipped):
            rounded = bitnet.WeightQuant.apply(weight)
            for part, tensor in form(rounded.sign(), rounded.max()[None]).items():
                tensors[name.removesuffix("weight") + part] = tensor
    save_file(tensors, folder / "model.safetensors")
    if settings is not None:
        edit_json(folder / "config.json", quantization_config={"quant_method": "bitnet"} | settings)
    return folder


def packed(levels, magnitude):
    return {"weight": bitnet.pack_weights(levels), "weight_scale": magnitude}


def inverted(levels, magnitude):
    return packed(levels, 1 / magnitude)


def unpacked(levels, magnitude):
    return {"weight": levels, "weight_scale": magnitude}


def by_row(levels, magnitude):
    """The first row is zeros."""
    return {"weight": levels * magnitude * torch.linspace(0, 2, len(levels))[:, None]}


def edit_tensor(folder, name, change):
    tensors = load_file(folder / "model.safetensors")
    tensors[name] = change(tensors[name])
    save_file({k: v for k, v in tensors.items() if v is not None}, folder / "model.safetensors")


def ternary_labels(thinbit, model, *options):
    formats = thinbit.json("inspect", model, *options)["formats"]
    return " ".join(label for label, name in formats.items() if name == TERNARY)


@pytest.mark.parametrize(
    ("kind", "settings", "form", "config"),
    [
        ("bitnet", AUTO, packed, {}),
        ("bitnet", AUTO, packed, {"attention_bias": True}),
        ("bitnet", AUTO, unpacked, {}),
        ("bitnet", ONLINE, None, {"attention_bias": True}),
        ("llama", {}, inverted, {"attention_bias": True, "mlp_bias": True}),
        ("llama", {"quantization_mode": "online"}, inverted, {}),
        ("qwen2", ONLINE, None, {}),
    ],
)
def test_each_form(thinbit, isas, tmp_path, monkeypatch, kind, settings, form, config):
    folder, ids = write_bitnet(tmp_path, kind, settings, form, **config), random_ids(100)
    assert ternary_labels(thinbit, folder).count("_proj") == 3 * 7
    reference = reference_logits(folder, ids)
    assert reference.std() > 0.5

    monkeypatch.setattr(bitnet.ActQuant, "apply", lambda inputs: inputs)
    monkeypatch.setattr(bitnet.BitLinear, "activation_quant", lambda _, inputs: (inputs, 1))
    unrounded = reference_logits(folder, ids)
    np.testing.assert_allclose(thinbit.logits(folder, ids, *F32), unrounded, 0, 1e-3)
    # Two independent roundings are twice as far apart as each is from no rounding.
    limit = 3 * kl_divergence(reference, unrounded)
    assert limit < 0.02
    for isa in isas:
        assert kl_divergence(reference, thinbit.logits(folder, ids, "--isa", isa)) < limit


@pytest.mark.parametrize(
    ("skipped", "count"),
    [(["lm_head", "down_proj", "model.layers.1", r".*\.0\.mlp"], 10), (["self_attn"], 22)],
)
def test_modules_to_not_convert(thinbit, tmp_path, monkeypatch, skipped, count):
    folder = write_bitnet(tmp_path, "llama", ONLINE | {"modules_to_not_convert": skipped}, None)
    assert ternary_labels(thinbit, folder).count(".weight") == count
    monkeypatch.setattr(bitnet.ActQuant, "apply", lambda inputs: inputs)
    ids = random_ids(50)
    expected = reference_logits(folder, ids)
    np.testing.assert_allclose(thinbit.logits(folder, ids, *F32), expected, 0, 1e-3)


def test_latent_weights_round_as_in_transformers(read_tensors, tmp_path):
    folder, name = write_bitnet(tmp_path, "bitnet", ONLINE, None), UP + ".weight"
    ties = torch.tensor([0.5, -0.5, 1.5, -1.5]).repeat(172, 18)
    for latent in [ties, ties.bfloat16(), ties * 1e-5 / 2, ties * 0]:
        edit_tensor(folder, name, lambda _, latent=latent: latent)
        expected = bitnet.WeightQuant.apply(latent.float()).numpy()
        np.testing.assert_allclose(read_tensors(folder, [name])[name], expected, 1e-6)


def test_a_compiled_file_runs_the_same(thinbit, tmp_path):
    folder, ids = write_bitnet(tmp_path / "model", "bitnet", AUTO, packed), random_ids(100)
    path = tmp_path / "model.thinbit"
    thinbit.json("compile", folder, "-o", path)
    assert ternary_labels(thinbit, path, "--precision", "ternary").count("_proj") == 3 * 7
    for options in [[], F32]:
        expected = thinbit.logits(folder, ids, *options)
        assert np.array_equal(thinbit.logits(path, ids, *options), expected)


def test_ternary_floats_are_packed_exactly(thinbit, read_tensors, tmp_path):
    folder = write_bitnet(tmp_path, "llama", None, by_row, skipped=["embed_tokens", "o_proj"])
    report = thinbit.json("inspect", folder)
    assert report["precision"] == "stored"
    assert report["formats"]["model.embed_tokens.weight"] == "f32"
    assert ternary_labels(thinbit, folder).count(".weight") == 3 * 6 + 1
    tensors = load_file(folder / "model.safetensors")
    for name, values in read_tensors(folder, list(tensors), packed=True).items():
        np.testing.assert_array_equal(values, tensors[name].numpy(), name)
    ids = random_ids(100)
    assert kl_divergence(reference_logits(folder, ids), thinbit.logits(folder, ids)) < 2e-3


def test_zeros_in_a_float_model_do_not_make_it_ternary(thinbit, small_model, tmp_path):
    folder = shutil.copytree(small_model("llama"), tmp_path / "model")
    edit_tensor(folder, UP + ".weight", torch.zeros_like)
    edit_tensor(folder, "lm_head.weight", lambda weight: weight.tril(-1))
    assert thinbit.json("inspect", folder)["precision"] == "int8"


def test_a_stray_row_is_never_rounded_to_ternary(thinbit, tmp_path):
    folder, ids = write_bitnet(tmp_path, "llama", None, by_row), random_ids(100)
    row = torch.linspace(-1, 1, 72)
    edit_tensor(folder, UP + ".weight", lambda weight: weight.index_put([torch.tensor(5)], row))
    for options in [[], ["--precision", "ternary"], ["--precision", "int2"]]:
        message = thinbit.error("inspect", folder, *options)
        assert all(word in message for word in [UP, "row 5", "--precision int8"]), message
    reference = reference_logits(folder, ids)
    assert kl_divergence(reference, thinbit.logits(folder, ids, "--precision", "int8")) < 5e-3
    np.testing.assert_allclose(thinbit.logits(folder, ids, *F32), reference, 0, 1e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"use_rms_norm": True}, "use_rms_norm"),
        ({"linear_class": "fused"}, "linear_class"),
        ({"quantization_mode": "later"}, "quantization_mode"),
        (ONLINE | {"modules_to_not_convert": []}, "lacks lm_head"),
        (ONLINE | {"modules_to_not_convert": ["("]}, "is not valid"),
    ],
)
def test_settings_that_are_refused(thinbit, tmp_path, settings, cause):
    assert cause in thinbit.error("inspect", write_bitnet(tmp_path, "bitnet", settings, None))


@pytest.mark.parametrize(
    ("settings", "form", "part", "change", "cause"),
    [
        (AUTO, packed, "weight", lambda weight: weight | 0xC0, "not ternary"),
        (AUTO, packed, "weight", lambda weight: weight[:-1], "[168, 72]"),
        (AUTO, packed, "weight", lambda weight: weight[:0], "[0, 72]"),
        (AUTO, packed, "weight_scale", lambda _: None, "weight_scale is missing"),
        (AUTO, packed, "weight_scale", lambda scale: scale.repeat(2), "[2]"),
        ({}, inverted, "weight_scale", torch.zeros_like, "infinity"),
        ({}, inverted, "weight", lambda weight: weight.float(), "must be u8"),
        (ONLINE, None, "weight", lambda weight: weight.fill_diagonal_(torch.nan), "NaN"),
    ],
)
def test_damage_is_named(thinbit, tmp_path, settings, form, part, change, cause):
    edit_tensor(write_bitnet(tmp_path, "bitnet", settings, form), f"{UP}.{part}", change)
    message = thinbit.error("inspect", tmp_path)
    assert UP in message
    assert cause in message
