"""GGUF models, against the gguf package and transformers."""

import itertools

import gguf
import numpy as np
import pytest
import torch
from checkpoints import kl_divergence, random_ids, random_model
from gguf_files import HALVES, Type, convert, plausible_blocks, random_blocks

F32 = ["--precision", "f32"]
TRAINED = "original_max_position_embeddings"
# No key holds Gemma's attention scale, and Qwen's files have no windows.
GEMMA = {"query_pre_attn_scalar": 80, "layer_types": None}
QWEN2 = {"use_sliding_window": False}


def reference_logits(model, ids):
    with torch.no_grad():
        return model.eval()(torch.from_numpy(ids)).logits.numpy()


def assert_parity(thinbit, path, model, tokens=150):
    ids = random_ids(tokens)
    expected = reference_logits(model, ids)
    np.testing.assert_allclose(thinbit.logits(path, ids, *F32), expected, 0, 1e-3)


@pytest.mark.parametrize("packed", [False, True])
def test_every_type_gives_the_bits_of_the_gguf_package(read_tensors, tmp_path, packed):
    random = np.random.default_rng(0)
    every_half = np.arange(2**16, dtype=np.uint16)
    finite_f16 = every_half[np.isfinite(every_half.view(np.float16))]
    finite_bf16 = every_half[every_half & 0x7F80 != 0x7F80]
    tensors = {
        "F32": (random.standard_normal((5, 67), np.float32).view(np.uint8), Type.F32),
        "F16": (finite_f16.view(np.uint8).reshape(62, -1), Type.F16),
        "BF16": (finite_bf16.view(np.uint8).reshape(255, -1), Type.BF16),
    }
    extremes = np.float16([0, -0.0, 2**-24, -(2**-24), 2**-14 - 2**-24, 2**-14, 65504, -65504])
    for kind in HALVES:
        weights = gguf.GGML_QUANT_SIZES[kind][0]
        halves = random.choice(finite_f16, (2, 70 * 3)).view(np.float16)
        halves[:, :64] = np.transpose(list(itertools.product(extremes, repeat=2)))
        tensors[kind.name] = (random_blocks(kind, (70, 3 * weights), halves), kind)

    path = convert(tmp_path / "types.gguf", random_model("llama"), tensors=tensors)
    for name, values in read_tensors(path, list(tensors), packed=packed).items():
        expected = gguf.dequantize(*tensors[name])
        np.testing.assert_array_equal(values.view(np.uint32), expected.view(np.uint32), name)


@pytest.mark.parametrize(
    ("kind", "settings", "keys"),
    [
        ("llama", {}, {".attention.key_length": None, ".rope.freq_base": None, ".expert_count": 0}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}, {}),
        ("llama", {"num_key_value_heads": 6}, {".attention.head_count_kv": None}),
        ("llama", {"head_dim": 34, "rms_norm_eps": 0.01}, {".feed_forward_length": [172] * 3}),
        ("mistral", {}, {}),
        ("qwen2", QWEN2, {}),
        ("qwen3", {}, {}),
        ("gemma3_text", GEMMA | {"num_hidden_layers": 7}, {}),
        (
            "gemma3_text",
            {"query_pre_attn_scalar": 80},
            {".attention.sliding_window_pattern": [True, False, True]},
        ),
        (
            "gemma3_text",
            GEMMA | {"layer_types": ["full_attention"] * 3},
            {".attention.sliding_window": None},
        ),
        # The 27B model is known by its depth.
        ("gemma3_text", GEMMA | {"num_hidden_layers": 62, "query_pre_attn_scalar": 72 // 6}, {}),
        ("lfm2", {}, {}),
        ("lfm2", {"conv_bias": True, "conv_L_cache": 4, "tie_word_embeddings": False}, {}),
    ],
)
def test_an_architecture_gives_the_logits_of_transformers(thinbit, tmp_path, kind, settings, keys):
    model = random_model(kind, **settings)
    assert_parity(thinbit, convert(tmp_path / "model.gguf", model, keys), model)


def test_biases_on_queries_keys_and_values_alone(thinbit, tmp_path):
    model = random_model("llama", attention_bias=True)
    for layer in model.model.layers:
        layer.self_attn.o_proj.bias = None
    assert_parity(thinbit, convert(tmp_path / "model.gguf", model), model)


YARN = {".rope.scaling.type": "yarn", ".rope.scaling.factor": 4.0}


@pytest.mark.parametrize(
    ("parameters", "keys"),
    [
        ({"rope_type": "default"}, {".rope.scaling.type": "none", ".rope.scaling.factor": 4.0}),
        ({"rope_type": "linear", "factor": 4.0}, {".rope.scaling.factor": 4.0}),
        ({"rope_type": "linear", "factor": 4.0}, {".rope.scale_linear": 4.0}),
        ({"rope_type": "yarn", "factor": 4.0, TRAINED: 2048}, YARN),
        (
            {"rope_type": "yarn", "factor": 4.0, TRAINED: 512}
            | {"attention_factor": 1.5, "beta_fast": 8.0, "beta_slow": 2.0, "truncate": False},
            YARN
            | {
                ".rope.scaling.original_context_length": 512,
                ".rope.scaling.yarn_attn_factor": 1.5,
                ".rope.scaling.yarn_beta_fast": 8.0,
                ".rope.scaling.yarn_beta_slow": 2.0,
                ".rope.scaling.yarn_truncate": False,
            },
        ),
    ],
)
def test_rope_scaling_by_keys(thinbit, tmp_path, parameters, keys):
    model = random_model("llama", head_dim=32, rope_parameters={"rope_theta": 5e5, **parameters})
    assert_parity(thinbit, convert(tmp_path / "model.gguf", model, keys), model, 600)


def test_rope_scaling_by_a_tensor(thinbit, tmp_path):
    scaling = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, TRAINED: 256}
    parameters = {"rope_type": "llama3", "rope_theta": 5e5, **scaling}
    model = random_model("llama", head_dim=32, rope_parameters=parameters)
    divisors = 5e5 ** -np.linspace(0, 1, 16, False) / model.model.rotary_emb.inv_freq.numpy()
    tensors = {"rope_freqs.weight": divisors.astype(np.float32)}
    assert_parity(thinbit, convert(tmp_path / "model.gguf", model, tensors=tensors), model, 600)


def test_gemma_scales_only_its_global_layers(thinbit, tmp_path):
    parameters = {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 2e5},
        "sliding_attention": {"rope_type": "default", "rope_theta": 3e3},
    }
    model = random_model("gemma3_text", query_pre_attn_scalar=80, rope_parameters=parameters)
    keys = {
        ".rope.scaling.type": "linear",
        ".rope.scaling.factor": 8.0,
        ".rope.freq_base_swa": 3e3,
        ".attention.sliding_window_pattern": 2,
    }
    assert_parity(thinbit, convert(tmp_path / "model.gguf", model, keys), model)


@pytest.mark.parametrize("kind", ["llama", "lfm2"])
def test_mixed_types_run_as_stored(thinbit, isas, tmp_path, kind):
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
    model = random_model(kind, **sizes, block_auto_adjust_ff_dim=False)
    types = itertools.cycle([*HALVES, Type.F16, Type.BF16, Type.F32])
    blocks = {}
    for name, weight in model.named_parameters():
        if weight.dim() == 2:
            stored = next(types)
            if stored in HALVES:
                blocks[name] = (plausible_blocks(stored, weight.shape), stored)
            else:
                blocks[name] = (gguf.quantize(weight.detach().numpy(), stored), stored)
            weight.data = torch.tensor(gguf.dequantize(*blocks[name]))
    path = convert(tmp_path / "model.gguf", model, blocks=blocks)

    assert_parity(thinbit, path, model)
    ids = random_ids(70)
    reference = reference_logits(model, ids)
    assert reference.std() > 0.5
    for isa, chunk in itertools.product(isas, [1, 70]):
        logits = thinbit.logits(path, ids, "--isa", isa, "--chunk", chunk)
        assert kl_divergence(reference, logits) < 2e-3, (isa, chunk)
    stored_bits = 8 * sum(data.nbytes for data, _ in blocks.values()) / model.num_parameters()
    assert thinbit.json("inspect", path)["bits_per_weight"] == pytest.approx(stored_bits, 0.1)


@pytest.mark.parametrize("small_first_shard", [False, True])
def test_split_files_open_from_any_part(thinbit, tmp_path, small_first_shard):
    model = random_model("llama")
    options = {"split_max_tensors": 12, "small_first_shard": small_first_shard}
    convert(tmp_path / "mon modèle.gguf", model, **options)
    parts = sorted(tmp_path.glob("*.gguf"))
    assert len(parts) == 3 + small_first_shard
    for part in (parts[0], parts[-1]):
        assert_parity(thinbit, part, model)

    parts[1].unlink()
    assert f"{parts[1]} is missing" in thinbit.error("inspect", parts[0])
    parts[1].symlink_to(parts[2])
    assert f"{parts[1]} is not part 2" in thinbit.error("inspect", parts[0])
    renamed = parts[0].rename(tmp_path / "renamed.gguf")
    assert "must end in -00001-of-0000" in thinbit.error("inspect", renamed)


def test_version_2_with_an_alignment_and_no_vocabulary(thinbit, tmp_path):
    model = random_model("llama")
    path = convert(tmp_path / "MODEL.GGUF", model, alignment=4096)
    path.write_bytes(b"GGUF\2" + path.read_bytes()[5:])
    assert_parity(thinbit, path, model)
    assert thinbit.json("bench", path, "--prompt", 8, "--generate", 4)["decode_tokens_per_s"] > 0


UP = "blk.1.ffn_up.weight"
NAN_SCALES = random_blocks(Type.Q4_0, (72, 32), [np.nan]), Type.Q4_0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"keys": {"general.architecture": "mamba"}}, ["unknown architecture 'mamba'", "qwen3"]),
        ({"keys": {"general.type": "adapter"}}, ["general.type is 'adapter'"]),
        ({"keys": {".expert_count": 8}}, ["llama.expert_count = 8"]),
        ({"keys": {".rope.dimension_count": 6}}, ["llama.rope.dimension_count = 6"]),
        ({"keys": {".rope.scaling.type": "longrope"}}, ["llama.rope.scaling.type", "longrope"]),
        ({"keys": {".attention.causal": False}}, ["llama.attention.causal = false"]),
        ({"keys": {".final_logit_softcapping": 30.0}}, ["llama.final_logit_softcapping"]),
        ({"keys": {".feed_forward_length": [32, 32, 96]}}, ["llama.feed_forward_length"]),
        ({"keys": {".feed_forward_length": 171}}, ["blk.0.ffn_gate.weight", "[171, 72]"]),
        ({"keys": {".embedding_length": None}}, ["has no llama.embedding_length"]),
        ({"keys": {".block_count": b"\xff"}}, ["llama.block_count must be a whole number"]),
        ({"keys": {".block_count": 0}}, ["llama.block_count must be from 1"]),
        ({"keys": {".block_count": 2}}, ["has the tensor blk.2."]),
        ({"tensors": {UP: None}}, [f"has no tensor {UP}"]),
        ({"tensors": {UP: (np.zeros((32, 66), np.uint8), Type.IQ2_XXS)}}, [UP, "is IQ2_XXS"]),
        ({"tensors": {"rope_freqs.weight": np.ones(5, np.float32)}}, ["rope_freqs.weight", "[5]"]),
        ({"tensors": {"rope_freqs.weight": np.zeros(6, np.float32)}}, ["rope_freqs.weight"]),
        ({"tensors": {"blk.0.ffn_down.weight": NAN_SCALES}}, ["layers.0.mlp.down_proj", "NaN"]),
        ({"endianess": gguf.GGUFEndian.BIG}, ["big-endian"]),
    ],
)
def test_a_model_that_thinbit_cannot_run(thinbit, tmp_path, changes, words):
    path = convert(tmp_path / "bad.gguf", random_model("llama", intermediate_size=32), **changes)
    message = thinbit.error("bench", path)
    assert all(word in message for word in words), message
