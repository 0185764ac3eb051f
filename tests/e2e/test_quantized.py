"""GPTQ, AWQ and compressed-tensors checkpoints."""

import shutil

import numpy as np
import pytest
import torch
from checkpoints import kl_divergence, random_ids
from quantized_checkpoints import (
    SIZES,
    edit_quantization,
    write_awq,
    write_compressed,
    write_gptq,
)
from safetensors.torch import load_file, save_file

DOWN = "model.layers.1.mlp.down_proj"
INT8_INPUTS = {"num_bits": 8, "strategy": "token", "dynamic": True}


def weights(bits, group_size=-1, symmetric=True, **others):
    return {
        "weights": {"num_bits": bits, "group_size": group_size, "symmetric": symmetric}
    } | others


def edit_tensors(folder, edit):
    tensors = load_file(folder / "model.safetensors")
    edit(tensors)
    save_file(tensors, folder / "model.safetensors")


@pytest.fixture
def assert_imported(thinbit, read_tensors, isas):
    """Checks that a folder has exactly the model's weights, and that it runs as the model does."""

    def check(folder, model):
        expected = model.state_dict()
        for name, values in read_tensors(folder, expected).items():
            np.testing.assert_array_equal(values, expected[name].numpy(), name)
        ids = random_ids(40)
        with torch.no_grad():
            reference = model(torch.from_numpy(ids)).logits.numpy()
        logits = thinbit.logits(folder, ids, "--precision", "f32")
        np.testing.assert_allclose(logits, reference, 0, 1e-3)
        for isa in isas:
            assert kl_divergence(reference, thinbit.logits(folder, ids, "--isa", isa)) < 5e-3, isa

    return check


@pytest.mark.parametrize(
    "settings",
    [
        {"group_size": 128},
        {"group_size": 16, "sym": False, "lm_head": True},
        {"group_size": 64, "desc_act": True, "lm_head": True, "kind": "qwen2"},
        {"group_size": 96, "sym": False, "checkpoint_format": "gptq_v2"},
        {"bits": 2, "sym": False},
        {"bits": 3, "sym": False, "desc_act": True},
        {"bits": 3, "checkpoint_format": "gptq_v2", "group_size": -1},
        {"bits": 8, "group_size": -1},
        {"bits": 8, "sym": False, "group_size": 256, "desc_act": True},
        {"dynamic": {"-:.*k_proj": {}, "+:.*(up|v)_proj": {"bits": 8, "group_size": 64}}},
        {"dynamic": {"+:.*down_proj": {"sym": False, "desc_act": True}}},
    ],
    ids=str,
)
def test_gptq(assert_imported, tmp_path, settings):
    assert_imported(tmp_path, write_gptq(tmp_path, **settings))


def test_a_checkpoint_keeps_its_bits(thinbit, tmp_path):
    sizes = []
    for bits in (2, 3, 4):
        write_gptq(tmp_path / str(bits), bits=bits)
        sizes.append(thinbit.json("inspect", tmp_path / str(bits))["bits_per_weight"])
    # The embedding and the head, a fifth of the weights, are floats in each.
    np.testing.assert_allclose(np.diff(sizes), 0.85, atol=0.1)


def test_gptq_without_g_idx(assert_imported, tmp_path):
    model = write_gptq(tmp_path, group_size=64)
    edit_tensors(tmp_path, lambda tensors: tensors.pop(f"{DOWN}.g_idx"))
    assert_imported(tmp_path, model)


@pytest.mark.parametrize(("kind", "group_size"), [("llama", 32), ("qwen3", 96)])
def test_awq(assert_imported, tmp_path, kind, group_size):
    assert_imported(tmp_path, write_awq(tmp_path, kind, group_size))


@pytest.mark.parametrize(
    ("dtype", "groups"),
    [
        (torch.bfloat16, [weights(4, 32)]),
        (torch.float16, [weights(4, 96, False)]),
        (torch.float32, [weights(8, -1, False)]),
        (torch.bfloat16, [weights(8, input_activations=INT8_INPUTS)]),
        (torch.float16, [weights(8, None, False, input_activations=INT8_INPUTS)]),
        (torch.float32, [weights(4, 16, False, format="naive-quantized")]),
        (
            torch.float16,
            [
                weights(3, 32, False),
                weights(1, 32, targets=["re:.*o_proj"]),
                weights(2, None, targets=["re:.*[qk]_proj$"]),
                weights(5, 48, targets=[r"re:\w+\.layers\.0\.mlp"]),
                weights(6, -1, False, targets=["model.layers.0.mlp.up_proj"]),
                weights(7, 32, False, targets=[DOWN]),
                weights(4, 64, targets=["Embedding"]),
            ],
        ),
    ],
    ids=["w4", "w4 zeros", "w8 zeros", "w8a8", "w8a8 tensor", "naive", "mixed"],
)
def test_compressed_tensors(assert_imported, tmp_path, dtype, groups):
    ignore = ["lm_head", "re:.*1.self_attn.v_proj"]
    assert_imported(tmp_path, write_compressed(tmp_path, groups, dtype, ignore))


def test_compressed_tensors_whose_sizes_fill_no_word(assert_imported, tmp_path):
    groups = [weights(3, -1, False), weights(4, -1, False, targets=["lm_head"])]
    assert_imported(tmp_path, write_compressed(tmp_path, groups, ignore=[], sizes={}))


def test_compressed_tensors_with_reordered_groups(assert_imported, tmp_path):
    # The package no longer writes these, so the columns of one that it wrote are shuffled.
    model = write_compressed(tmp_path, [weights(4, 32, format="naive-quantized")])
    order = torch.randperm(SIZES["intermediate_size"], generator=torch.Generator().manual_seed(0))

    def shuffle(tensors):
        tensors[f"{DOWN}.weight"] = tensors[f"{DOWN}.weight"][:, order]
        tensors[f"{DOWN}.weight_g_idx"] = (order // 32).int()

    edit_tensors(tmp_path, shuffle)
    edit_quantization(tmp_path, "config_groups/group_0/weights/actorder", "group")
    down = model.get_submodule(DOWN).weight
    down.data = down.data[:, order]
    assert_imported(tmp_path, model)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quantized")
    write_gptq(folder / "gptq", desc_act=True)
    write_awq(folder / "awq")
    write_compressed(folder / "packed", [weights(4, 32, False)])
    write_compressed(folder / "bytes", [weights(8, input_activations=INT8_INPUTS)])
    return folder


@pytest.mark.parametrize(
    ("method", "path", "value", "words"),
    [
        ("gptq", "quant_method", "bitsandbytes", "bitsandbytes"),
        ("gptq", "checkpoint_format", "marlin", "marlin"),
        ("gptq", "checkpoint_format", "gptq_v2", "zero points other than 8"),
        ("gptq", "pack_dtype", "int16", "int16"),
        ("gptq", "rotation", "hadamard", "rotation"),
        ("awq", "version", "gemv", "gemv"),
        ("awq", "bits", 3, "bits"),
        ("packed", "format", "nvfp4-pack-quantized", "nvfp4"),
        ("packed", "sparsity_config", {"format": "sparse-24-bitmask"}, "sparse-24-bitmask"),
        ("packed", "transform_config", {"config_groups": {"v": {}}}, "transform_config"),
        ("packed", "config_groups/group_0/targets", ["Conv1d"], "no config group targets"),
        ("packed", "config_groups/group_0/targets", ["re:("], "not valid"),
        ("packed", "config_groups/group_0/weights/type", "float", "float"),
        ("packed", "config_groups/group_0/weights/strategy", "block", "block"),
        ("packed", "config_groups/group_0/weights/num_bits", 3, "weight_packed has the shape"),
        ("packed", "config_groups/group_0/weights/symmetric", True, "zero points other than 8"),
        ("bytes", "config_groups/group_0/weights/num_bits", 4, "more than 4 bits"),
        ("bytes", "config_groups/group_0/weights/symmetric", False, "zero_point is missing"),
    ],
)
def test_refused_settings(thinbit, written, tmp_path, method, path, value, words):
    folder = shutil.copytree(written / method, tmp_path / "model")
    edit_quantization(folder, path, value)
    assert words in thinbit.error("bench", folder)


@pytest.mark.parametrize("method", ["gptq", "awq", "packed", "bytes"])
def test_every_damaged_tensor_is_named(thinbit, written, tmp_path, method):
    folder = shutil.copytree(written / method, tmp_path / "model")
    sound = load_file(folder / "model.safetensors")
    for name in [name for name in sound if name.startswith(DOWN)]:
        tensor = sound[name]
        damages = [{}, {name: tensor[:0]}, {name: tensor[:-1]}, {name: tensor.double()}]
        if tensor.is_floating_point():
            damages.append({name: torch.full_like(tensor, torch.nan)})
        if name.endswith(("g_idx", "shape")):
            damages += [{name: torch.full_like(tensor, value)} for value in (-2, 2**31 - 1)]
        for damage in damages:
            others = {key: value for key, value in sound.items() if key != name}
            save_file(others | damage, folder / "model.safetensors")
            assert DOWN in thinbit.error("bench", folder), damage


def test_groups_that_are_too_small(thinbit, tmp_path):
    write_gptq(tmp_path, group_size=24)
    assert "ends after 24 inputs" in thinbit.error("bench", tmp_path)
