"""A model or an input that cannot run gets a message that names the cause."""

import shutil

import numpy as np
import pytest
from checkpoints import edit_json, random_model
from safetensors.numpy import load_file, save_file

UP = "model.layers.1.mlp.up_proj.weight"


@pytest.fixture
def folder(small_model, tmp_path):
    return shutil.copytree(small_model("llama"), tmp_path / "model")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "mamba"}, ["unknown architecture 'mamba'", "llama"]),
        ({"architectures": ["LlamaForSequenceClassification"]}, ["Classification"]),
        ({"quantization_config": {"quant_method": "fp8"}}, ["quantization_config", "fp8"]),
        ({"hidden_act": "mish"}, ["hidden_act", "mish"]),
        ({"architectures": ["BitnetForCausalLM"]}, ["BitnetForCausalLM"]),
        ({"rope_parameters": {"rope_type": "longrope"}}, ["rope_type", "longrope"]),
        ({"rope_scaling": {"type": "dynamic", "factor": 2}}, ["dynamic"]),
        ({"partial_rotary_factor": 0.5}, ["partial_rotary_factor"]),
        ({"layer_types": ["full_attention"]}, ["layer_types", "3 layers"]),
        ({"hidden_size": "72"}, ["hidden_size", "whole number"]),
        ({"num_key_value_heads": 4}, ["num_key_value_heads"]),
        ({"intermediate_size": 171}, ["gate_proj", "[172, 72]", "[171, 72]"]),
        ({"num_hidden_layers": 4}, ["no tensor model.layers.3"]),
    ],
)
def test_a_config_that_thinbit_cannot_follow(thinbit, folder, changes, words):
    edit_json(folder / "config.json", **changes)
    message = thinbit.error("inspect", folder)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("value", [0, -1, 2**24, 2**63, 1.5])
@pytest.mark.parametrize(
    "key", ["vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "head_dim"]
)
def test_absurd_sizes(thinbit, folder, key, value):
    edit_json(folder / "config.json", **{key: value})
    assert "config.json" in thinbit.error("inspect", folder)


@pytest.mark.parametrize("tensor", [UP, "model.norm.weight"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_weight_that_is_not_finite_fails_the_import(thinbit, folder, tmp_path, tensor, value):
    tensors = load_file(folder / "model.safetensors")
    tensors[tensor].flat[-1] = value
    save_file(tensors, folder / "model.safetensors")
    cache = tmp_path / "cache"
    assert tensor in thinbit.error("inspect", folder, env={"THINBIT_CACHE": str(cache)})
    assert sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) == 0


def test_a_missing_shard(thinbit, tmp_path):
    random_model("llama").save_pretrained(tmp_path, max_shard_size="200KB")
    shard = sorted(tmp_path.glob("model-*"))[1]
    shard.unlink()
    assert shard.name in thinbit.error("inspect", tmp_path)


def test_a_file_that_is_cut_off(thinbit, folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-1])
    assert str(path) in thinbit.error("inspect", folder)


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        ([[1, 301]], ["301", "vocabulary"]),
        ([[-1]], ["-1", "vocabulary"]),
        ([[2**40]], ["vocabulary"]),
        ([1, 2], ["[1, tokens]"]),
        ([[1] * 2049], ["2049", "2048"]),
    ],
)
def test_ids_that_do_not_fit(thinbit, small_model, tmp_path, ids, words):
    np.save(tmp_path / "ids.npy", np.array(ids))
    arguments = ["--input", f"input_ids={tmp_path}/ids.npy", "--output", tmp_path]
    message = thinbit.error("infer", small_model("llama"), *arguments)
    assert all(word in message for word in words), message
    assert [path.name for path in tmp_path.iterdir()] == ["ids.npy"]


@pytest.mark.parametrize(
    "option", [["--precision", "int9"], ["--threads", 0], ["--context", 0], ["--repeat", 0]]
)
def test_wrong_usage(thinbit, small_model, option):
    assert option[0] in thinbit.error("bench", small_model("llama"), *option, status=2)
