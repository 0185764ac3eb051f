"""GGUF files that the gguf package writes, from the random models of checkpoints.py."""

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

GGUF_ARCHITECTURES = {"mistral": "llama", "gemma3_text": "gemma3"}
# Where a block has its f16 scale, and its f16 minimum if it has one.
HALVES = {
    Type.Q8_0: [0],
    Type.Q4_0: [0],
    Type.Q4_1: [0, 2],
    Type.Q5_0: [0],
    Type.Q5_1: [0, 2],
    Type.Q2_K: [80, 82],
    Type.Q3_K: [108],
    Type.Q4_K: [0, 2],
    Type.Q5_K: [0, 2],
    Type.Q6_K: [208],
    Type.IQ4_NL: [0],
    Type.IQ4_XS: [0],
}


def random_blocks(kind, shape, halves):
    """Random bytes but for the f16 fields, which take `halves`: one value, or one a block."""
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    count = np.prod(shape) // weights
    blocks = np.random.default_rng(kind).integers(256, size=(count, size), dtype=np.uint8)
    for place, values in zip(HALVES[kind], halves, strict=False):
        blocks.view(np.float16)[:, place // 2] = values
    return blocks.reshape(shape[0], -1)


def plausible_blocks(kind, shape):
    """Their weights have a mean near 0, and keep the size of what they multiply."""

    def weights(*halves):
        return gguf.dequantize(random_blocks(kind, shape, halves), kind)

    minimum = -weights(1, 0).mean() / weights(0, 1).mean() if len(HALVES[kind]) == 2 else 0
    scale = 1 / (weights(1, minimum).std() * shape[1] ** 0.5)
    return random_blocks(kind, shape, [scale, scale * minimum])


def write_gguf(path, architecture, keys, tensors, alignment=None, **options):
    """A key with a leading dot is the architecture's. A tensor may be (blocks, type[, shape])."""
    writer = gguf.GGUFWriter(path, architecture, **options)
    if alignment:
        writer.add_custom_alignment(alignment)
    for key, value in keys.items():
        if value is not None:
            name = architecture + key if key.startswith(".") else key
            writer.add_key_value(name, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in tensors.items():
        if tensor is not None:
            data, kind, *shape = tensor if isinstance(tensor, tuple) else (tensor, None)
            writer.add_tensor(name, data, *shape, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def keys_of(model):
    config = model.config
    rope = config.rope_parameters.get("full_attention", config.rope_parameters)
    keys = {
        ".block_count": config.num_hidden_layers,
        ".context_length": config.max_position_embeddings,
        ".embedding_length": config.hidden_size,
        ".attention.head_count": config.num_attention_heads,
        ".attention.head_count_kv": config.num_key_value_heads,
        ".attention.key_length": getattr(config, "head_dim", None),
        ".attention.sliding_window": getattr(config, "sliding_window", None),
        ".rope.freq_base": float(rope["rope_theta"]),
    }
    if config.model_type == "lfm2":
        return keys | {
            ".attention.head_count_kv": [
                0 if kind == "conv" else config.num_key_value_heads for kind in config.layer_types
            ],
            ".attention.layer_norm_rms_epsilon": config.norm_eps,
            ".feed_forward_length": model.model.layers[0].feed_forward.w1.out_features,
            ".shortconv.l_cache": config.conv_L_cache,
        }
    return keys | {
        ".attention.layer_norm_rms_epsilon": config.rms_norm_eps,
        ".feed_forward_length": config.intermediate_size,
    }


def convert(path, model, keys=None, tensors=None, blocks=None, architecture=None, **options):
    """`keys` and `tensors` are added, or removed by None. `blocks` stand in for matrices."""
    config = model.config
    usual = GGUF_ARCHITECTURES.get(config.model_type, config.model_type)
    architecture = architecture or usual
    number = next(key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == usual)
    names = gguf.get_tensor_name_map(number, config.num_hidden_layers)
    converted = {}
    for name, parameter in model.named_parameters():
        data, kind = (blocks or {}).get(name, (parameter.detach().numpy(), None))
        if architecture == "llama" and (".q_proj." in name or ".k_proj." in name):
            order = np.arange(len(data)).reshape(-1, 2, config.head_dim // 2).transpose(0, 2, 1)
            data = data[order.ravel()]
        elif architecture == "gemma3" and name.endswith("norm.weight"):
            data = data + 1
        elif data.ndim == 3:
            data = data[:, 0]
        # The package knows only the first BitNet's names for these.
        known = name.replace("attn_sub_norm", "inner_attn_ln").replace("ffn_sub_", "ffn_layer")
        converted[names.get_name(known, (".weight", ".bias"))] = (data, kind)
    keys = keys_of(model) | (keys or {})
    return write_gguf(path, architecture, keys, converted | (tensors or {}), **options)
