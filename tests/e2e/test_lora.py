"""`--lora`, against PEFT."""

import shutil

import numpy as np
import pytest
import torch
from checkpoints import edit_json, kl_divergence, load, random_ids, random_model, write_checkpoint
from gguf_files import convert
from peft import LoraConfig, PeftModel, get_peft_model
from quantized_checkpoints import write_gptq

# PEFT remarks on tied embeddings, and on saving them.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
IDS = random_ids(40)
EMBEDDINGS = ["embed_tokens", "lm_head"]


def write_adapter(folder, model, save_embedding_layers="auto", **settings):
    """Moves every parameter that training would."""
    settings = {"r": 5, "lora_alpha": 7.5, "target_modules": "all-linear", **settings}
    torch.manual_seed(0)
    adapted = get_peft_model(model, LoraConfig(**settings))
    with torch.no_grad():
        for parameter in adapted.parameters():
            if parameter.requires_grad:
                parameter += 0.05 * torch.randn_like(parameter)
    adapted.save_pretrained(folder, save_embedding_layers=save_embedding_layers)
    return adapted


@pytest.fixture(scope="module")
def adapter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    write_adapter(folder, random_model("llama"))
    return folder


def logits_of(model):
    with torch.no_grad():
        return model.eval()(torch.from_numpy(IDS)).logits.numpy()


def assert_merged(thinbit, base, adapters, model):
    options = [word for adapter in adapters for word in ("--lora", adapter)]
    reference = logits_of(model)
    plain = thinbit.logits(base, IDS, "--precision", "f32")
    assert np.abs(plain - reference).max() > 0.02
    logits = thinbit.logits(base, IDS, *options, "--precision", "f32")
    np.testing.assert_allclose(logits, reference, 0, 1e-3)
    assert kl_divergence(reference, thinbit.logits(base, IDS, *options)) < 5e-3


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("lfm2", {"use_rslora": True, "r": 64}),
        ("gemma3_text", {"use_dora": True, "modules_to_save": ["input_layernorm"]}),
        ("llama", {"rank_pattern": {"up_proj": 3, r"^model\.layers\.1\..*": 9}}),
        ("llama", {"alpha_pattern": {r"1\.mlp\.\w+": 2, "up_proj": 20}}),
        ("llama", {"target_modules": EMBEDDINGS}),
        ("llama", {"target_modules": EMBEDDINGS, "use_dora": True}),
        ("llama", {"modules_to_save": EMBEDDINGS, "save_embedding_layers": True}),
        ("qwen2", {"target_modules": ["q_proj"], "bias": "all", "modules_to_save": ["k_proj"]}),
        ("qwen2", {"target_modules": ["v_proj"], "lora_bias": True, "layers_to_transform": [1]}),
    ],
    ids=str,
)
def test_adapters(thinbit, small_model, tmp_path, kind, settings):
    base = small_model(kind)
    write_adapter(tmp_path, load(base), **settings)
    merged = PeftModel.from_pretrained(load(base), tmp_path).merge_and_unload()
    assert_merged(thinbit, base, [tmp_path], merged)


def test_the_first_pattern_in_the_file_wins(thinbit, small_model, adapter, tmp_path):
    base, folder = small_model("llama"), shutil.copytree(adapter, tmp_path / "adapter")
    edit_json(folder / "adapter_config.json", alpha_pattern={"up_proj": 20, r"mlp\..*": 2})
    assert_merged(thinbit, base, [folder], PeftModel.from_pretrained(load(base), folder))


@pytest.mark.parametrize(
    "settings",
    [
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens"], "ensure_weight_tying": True},
        {"modules_to_save": ["embed_tokens"]},
        {"modules_to_save": ["lm_head"]},
        {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
    ],
    ids=str,
)
def test_a_tied_head_is_as_in_training(thinbit, small_model, tmp_path, settings):
    # merge_and_unload would write each of the two updates into both, as PEFT warns.
    base = small_model("qwen3")
    assert_merged(thinbit, base, [tmp_path], write_adapter(tmp_path, load(base), **settings))


def test_one_trained_token_unties_the_head(thinbit, small_model, tmp_path):
    base = small_model("qwen3")
    adapted = write_adapter(tmp_path, load(base), modules_to_save=["embed_tokens"])
    table = adapted.get_input_embeddings().modules_to_save["default"].weight.data
    table.copy_(adapted.get_output_embeddings().weight)
    table[7] += 1
    adapted.save_pretrained(tmp_path)
    assert_merged(thinbit, base, [tmp_path], adapted)


def test_a_quantized_base_with_reordered_inputs(thinbit, tmp_path):
    model = write_gptq(tmp_path / "base", desc_act=True, sym=False)
    adapted = write_adapter(tmp_path / "lora", model, target_modules=["q_proj", "up_proj"])
    assert_merged(thinbit, tmp_path / "base", [tmp_path / "lora"], adapted.merge_and_unload())


def test_a_gguf_base(thinbit, adapter, tmp_path):
    model = random_model("llama")
    convert(tmp_path / "base.gguf", model)
    assert_merged(
        thinbit, tmp_path / "base.gguf", [adapter], PeftModel.from_pretrained(model, adapter)
    )


def test_adapters_add_up_and_the_cache_follows_them(thinbit, small_model, tmp_path):
    base, adapters = small_model("llama"), [tmp_path / "first", tmp_path / "second"]
    for rank in (2, 3):
        model = load(base)
        for adapter in adapters:
            model = write_adapter(adapter, model, r=rank).merge_and_unload()
        assert_merged(thinbit, base, adapters, model)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"peft_type": "LOHA"}, "LOHA"),
        ({"init_lora_weights": "pissa_niter_4"}, "pissa_niter_4"),
        ({"alora_invocation_tokens": [5]}, "alora_invocation_tokens"),
        ({"layer_replication": [[0, 2], [1, 3]]}, "layer_replication"),
        ({"use_something_new": True}, "use_something_new"),
        ({"r": 4}, "call for [4, 72]"),
        ({"r": 0}, "r must be"),
        ({"use_dora": True}, "lora_magnitude_vector is missing"),
        ({"alpha_pattern": {"(": 1}}, "not valid"),
        ({"lora_alpha": 1e300}, "NaN"),
    ],
    ids=str,
)
def test_refused_settings(thinbit, small_model, adapter, tmp_path, changes, words):
    folder = shutil.copytree(adapter, tmp_path / "adapter")
    edit_json(folder / "adapter_config.json", **changes)
    assert words in thinbit.error("bench", small_model("llama"), "--lora", folder)


@pytest.mark.parametrize("sizes", [{"num_hidden_layers": 2}, {"intermediate_size": 100}], ids=str)
def test_an_adapter_for_another_model(thinbit, adapter, tmp_path, sizes):
    message = thinbit.error("bench", write_checkpoint(tmp_path, **sizes), "--lora", adapter)
    assert "another model" in message
    assert "lora_" in message


def test_folders_that_are_no_adapter(thinbit, small_model, adapter, tmp_path):
    command = ["bench", small_model("llama"), "--lora", tmp_path]
    assert "no adapter_config.json" in thinbit.error(*command)
    shutil.copy(adapter / "adapter_config.json", tmp_path)
    (tmp_path / "adapter_model.bin").touch()
    assert "pickles" in thinbit.error(*command)
    (tmp_path / "adapter_model.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")
    assert "holds no tensors" in thinbit.error(*command)
