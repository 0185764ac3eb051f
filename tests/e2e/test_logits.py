"""The logits of `infer`, against transformers and against themselves."""

import platform
import shutil

import numpy as np
import pytest
import torch
from checkpoints import (
    ARCHITECTURES,
    edit_json,
    kl_divergence,
    random_ids,
    random_model,
    reference_logits,
    write_checkpoint,
)
from safetensors.torch import load_file, save_file

F32 = ["--precision", "f32"]
TRAINED = "original_max_position_embeddings"
SCALINGS = {
    "default": {},
    "linear": {"factor": 4.0},
    "llama3": {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, TRAINED: 256},
    "yarn": {"factor": 4.0, TRAINED: 512},
}


def assert_parity(thinbit, folder, tokens=150, reference=None):
    ids = random_ids(tokens)
    logits = thinbit.logits(folder, ids, *F32)
    np.testing.assert_allclose(logits, reference_logits(reference or folder, ids), 0, 1e-3)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_every_precision_and_instruction_set_is_near_transformers(thinbit, small_model, isas, kind):
    ids = random_ids(150)
    reference = reference_logits(small_model(kind), ids)
    assert reference.std() > 0.5
    for isa in isas:
        logits = thinbit.logits(small_model(kind), ids, *F32, "--isa", isa)
        assert logits.dtype == np.float32
        np.testing.assert_allclose(logits, reference, 0, 1e-3)
        for precision, limit in {"bf16": 5e-4, "int8": 5e-3, "int4": 0.15}.items():
            logits = thinbit.logits(small_model(kind), ids, "--precision", precision, "--isa", isa)
            assert kl_divergence(reference, logits) < limit, (isa, precision)


@pytest.mark.parametrize("precision", ["f32", "bf16", "int8", "int4"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_threads_and_chunks_change_no_bit(thinbit, small_model, isas, kind, precision):
    for isa in isas:
        common = [small_model(kind), random_ids(330), "--precision", precision, "--isa", isa]
        results = {
            thinbit.logits(*common, "--threads", threads, "--chunk", chunk).tobytes()
            for threads, chunk in [(1, 320), (2, 320), (3, 320), (1, 7), (3, 7), (2, 1)]
        }
        assert len(results) == 1, isa


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True, "num_key_value_heads": 6}),
        ("llama", {"head_dim": 34, "hidden_act": "gelu_pytorch_tanh", "rms_norm_eps": 0.01}),
        ("mistral", {"sliding_window": None}),
        ("qwen2", {"use_sliding_window": False}),
        ("qwen3", {"attention_bias": True, "use_sliding_window": True, "sliding_window": 1}),
        ("lfm2", {"conv_bias": True, "conv_L_cache": 4, "block_auto_adjust_ff_dim": False}),
        ("lfm2", {"layer_types": None, "full_attn_idxs": [0, 2]}),
    ],
)
def test_variants_of_an_architecture(thinbit, tmp_path, kind, settings):
    assert_parity(thinbit, write_checkpoint(tmp_path, kind, **settings))


@pytest.mark.parametrize("name", SCALINGS)
def test_rope_scaling_in_both_spellings_at_late_positions(thinbit, tmp_path, name):
    parameters = {"rope_type": name, "rope_theta": 5e5, **SCALINGS[name]}
    new = write_checkpoint(tmp_path / "new", head_dim=32, rope_parameters=parameters)
    assert_parity(thinbit, new, 2000)

    old = shutil.copytree(new, tmp_path / "old")
    scaling = None if name == "default" else {"type": name, **SCALINGS[name]}
    edit_json(old / "config.json", ["rope_parameters"], rope_theta=5e5, rope_scaling=scaling)
    assert_parity(thinbit, old, 2000, reference=new)


def test_gemma_in_the_old_spelling(thinbit, tmp_path):
    edit_json(
        write_checkpoint(tmp_path, "gemma3_text") / "config.json",
        ["rope_parameters", "layer_types", "_sliding_window_pattern"],
        rope_theta=2e5,
        rope_local_base_freq=3e3,
        rope_scaling={"rope_type": "linear", "factor": 8.0},
        sliding_window_pattern=3,
    )
    assert_parity(thinbit, tmp_path)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_shards_of_each_type_beside_a_stray_file(thinbit, tmp_path, dtype):
    folder = tmp_path / "mon modèle"
    random_model("llama").to(dtype).save_pretrained(folder, max_shard_size="100KB")
    assert len(list(folder.glob("model-*.safetensors"))) > 2
    save_file({"model.norm.weight": torch.zeros(72)}, folder / "consolidated.safetensors")
    assert_parity(thinbit, folder)


@pytest.mark.parametrize("stored_twice", [False, True])
@pytest.mark.parametrize("has_flag", [False, True])
def test_a_tied_head(thinbit, tmp_path, has_flag, stored_twice):
    clean = write_checkpoint(tmp_path / "clean", tie_word_embeddings=True)
    folder = shutil.copytree(clean, tmp_path / "edited")
    if not has_flag:
        edit_json(folder / "config.json", ["tie_word_embeddings"])
    if stored_twice:
        tensors = load_file(clean / "model.safetensors")
        tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].clone()
        save_file(tensors, folder / "model.safetensors")
    assert_parity(thinbit, folder, reference=clean)


def test_huge_activations_and_vanishing_weights(thinbit, isas, tmp_path):
    model = random_model("llama")
    first, second, third = model.model.layers
    with torch.no_grad():
        first.mlp.down_proj.weight[5] *= 1e5
        second.post_attention_layernorm.weight[5] = 3000 / 72**0.5
        second.mlp.down_proj.weight *= 0.01
        third.mlp.up_proj.weight.zero_()
        third.self_attn.v_proj.weight *= 1e-34
    model.save_pretrained(tmp_path)
    ids = random_ids(100)
    reference = reference_logits(tmp_path, ids)
    for isa in isas:
        # One column of each matrix carries the whole signal, so its rounding never averages out.
        for precision, limit in {"f32": 1e-6, "bf16": 1e-3, "int8": 0.05}.items():
            logits = thinbit.logits(tmp_path, ids, "--precision", precision, "--isa", isa)
            assert kl_divergence(reference, logits) < limit, (isa, precision)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates older x86 CPUs")
@pytest.mark.unsanitized
@pytest.mark.parametrize(("cpu", "isa"), [("qemu64", "portable"), ("Haswell", "avx2")])
def test_older_cpus(thinbit, small_model, cpu, isa):
    model, ids, prefix = small_model("lfm2"), random_ids(20), ["qemu-x86_64", "-cpu", cpu]
    reference = reference_logits(model, ids)
    for precision in ["bf16", "int8", "int4"]:
        logits = thinbit.logits(model, ids, "--precision", precision, prefix=prefix)
        assert kl_divergence(reference, logits) < 0.15
    assert thinbit.json("bench", model, "--prompt", 8, prefix=prefix)["isa"] == isa
    assert "no avx512 kernels" in thinbit.error("bench", model, "--isa", "avx512", prefix=prefix)
