"""Small random checkpoints that transformers writes, and its logits for them."""

import copy
import json

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM

# No width is a multiple of a register tile or of a scale group.
SMALL = {
    "vocab_size": 301,
    "hidden_size": 72,
    "intermediate_size": 172,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
SLIDING = ["sliding_attention", "full_attention", "sliding_attention"]
ARCHITECTURES = {
    "llama": {},
    "mistral": {"sliding_window": 70, "head_dim": 20},
    "qwen2": {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1},
    "qwen3": {"head_dim": 128, "tie_word_embeddings": True},
    "gemma3_text": {
        "head_dim": 80,
        "num_key_value_heads": 1,
        "query_pre_attn_scalar": 50,
        "sliding_window": 64,
        "layer_types": SLIDING,
    },
    "lfm2": {"layer_types": ["conv", "full_attention", "conv"], "block_multiple_of": 8},
    "bitnet": {"tie_word_embeddings": True},
}


def random_model(kind, **settings):
    """Unlike a freshly initialized one, its norms and biases matter and its attention is sharp."""
    settings = copy.deepcopy({**SMALL, **ARCHITECTURES[kind], **settings})
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **settings))
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in model.parameters():
            noise = torch.randn(weight.shape, generator=generator)
            if weight.dim() == 1:
                weight += 0.2 * noise
            else:
                weight.copy_(noise / weight.shape[-1] ** 0.5)
    return model


def write_checkpoint(folder, kind="llama", **settings):
    random_model(kind, **settings).save_pretrained(folder)
    return folder


def edit_json(path, without=(), **changes):
    content = json.loads(path.read_text()) if path.exists() else {}
    content = {key: value for key, value in content.items() if key not in without}
    path.write_text(json.dumps({**content, **changes}))


def random_ids(count):
    return np.random.default_rng(1).integers(SMALL["vocab_size"], size=(1, count))


def load(folder):
    return AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )


def reference_logits(folder, ids):
    with torch.no_grad():
        return load(folder)(torch.from_numpy(ids)).logits.numpy()


def kl_divergence(reference, logits):
    """The mean over positions."""
    p, q = (torch.from_numpy(each).double().log_softmax(-1) for each in (reference, logits))
    return (p.exp() * (p - q)).sum(-1).mean().item()
