"""A checkpoint as an unquantized GGUF file, for timing only.

llama.cpp's converter insists on a tokenizer that it knows, which a random checkpoint lacks. This
file has the same tensors' names and shapes and a dummy vocabulary. It leaves out what changes
values but not work (the order of rotary pairs, RoPE's base and scaling, Gemma's norm offset), so
its logits are not the model's.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from checkpoint import StoredTensor, read_layout
from models import Model
from peer import IK_BITNET
from programs import BenchError, UnsupportedError

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "gemma3_text": gguf.MODEL_ARCH.GEMMA3,
    "lfm2": gguf.MODEL_ARCH.LFM2,
    "bitnet": gguf.MODEL_ARCH.BITNET,
}
FLOAT_TYPES = ("F32", "F16", "BF16")
NORM_EPSILON = 1e-5


def add_shape(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    heads = config["num_attention_heads"]
    key_value_heads = config.get("num_key_value_heads") or heads
    head_width = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_head_count(heads)
    writer.add_rope_dimension_count(head_width)
    writer.add_key_length(head_width)
    writer.add_value_length(head_width)
    writer.add_layer_norm_rms_eps(NORM_EPSILON)
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "gemma3_text":
        writer.add_sliding_window(config["sliding_window"])
    if config["model_type"] == "lfm2":
        writer.add_shortconv_l_cache(config["conv_L_cache"])
        # A convolution layer is one without KV heads.
        key_value_heads = [key_value_heads * kind for kind in attention_layers(config)]
    writer.add_head_count_kv(key_value_heads)


def add_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    """Numbers as words, since OpenVINO opens no file without a tokenizer."""
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(["<s>", *map(str, range(size - 1))])
    writer.add_token_types([gguf.TokenType.CONTROL] + [gguf.TokenType.NORMAL] * (size - 1))
    writer.add_token_merges(["1 0"])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)


def attention_layers(config: Mapping[str, Any]) -> list[bool]:
    if config.get("layer_types"):
        return [kind != "conv" for kind in config["layer_types"]]
    return [index in config["full_attn_idxs"] for index in range(config["num_hidden_layers"])]


def add_tensor(writer: gguf.GGUFWriter, name: str, tensor: StoredTensor) -> None:
    """Matrices keep their bytes. ggml wants vectors and convolution taps in f32."""
    if tensor.dtype not in FLOAT_TYPES:
        raise BenchError(f"{name} is {tensor.dtype}; the peers need a float checkpoint")
    kind = gguf.GGMLQuantizationType[tensor.dtype]
    shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
    data = np.memmap(tensor.file, np.uint8, "r", tensor.offset, shape)
    if len(shape) == 2:
        writer.add_tensor(name, data, raw_dtype=kind)
    else:
        writer.add_tensor(name, gguf.dequantize(np.array(data), kind).squeeze())


def add_second_name(writer: gguf.GGUFWriter, architecture: str) -> None:
    """Repeats the keys, so that a quantizer can give its file either architecture."""
    for key, entry in list(writer.kv_data[0].items()):
        if key.startswith(writer.arch + "."):
            renamed = architecture + key.removeprefix(writer.arch)
            writer.add_key_value(renamed, entry.value, entry.type)


def write_gguf(model: Model, path: Path) -> None:
    config = model.config
    if config["model_type"] not in ARCHITECTURES:
        raise UnsupportedError(f"this script writes no GGUF for {config['model_type']}")
    architecture = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    add_shape(writer, config)
    add_vocabulary(writer, config["vocab_size"])
    tensors = {}
    for name, tensor in read_layout(model.checkpoint).items():
        # The package knows only the first BitNet's names for these.
        known = name.replace("attn_sub_norm", "inner_attn_ln").replace("ffn_sub_", "ffn_layer")
        renamed = names.get_name(known, try_suffixes=(".weight", ".bias"))
        if renamed is None:
            raise BenchError(f"GGUF has no name for the tensor {name}")
        tensors[renamed] = tensor
        add_tensor(writer, renamed, tensor)
    # LFM2's config states this width before an adjustment, so it is read from a tensor.
    writer.add_feed_forward_length(tensors["blk.0.ffn_up.weight"].shape[0])
    if config["model_type"] == "bitnet":
        add_second_name(writer, IK_BITNET)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
