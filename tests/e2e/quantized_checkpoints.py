"""Small quantized checkpoints. Each writer returns a float model with the same weights."""

import json
import re

import numpy as np
import torch
from checkpoints import edit_json, random_model
from safetensors.torch import save_file

# GPTQ needs multiples of 32. Groups of 64 and of 128 leave a shorter one at the end.
SIZES = {
    "vocab_size": 320,
    "hidden_size": 192,
    "intermediate_size": 288,
    "num_hidden_layers": 2,
    "num_key_value_heads": 2,
}


def linear_layers(model, head=False):
    return {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear) and (head or name != "lm_head")
    }


def round_to_groups(linear, bits, group_of_input, symmetric, random):
    """Returns codes, scales and zero points, and sets the layer's weights to what they mean."""
    weights = linear.weight.detach().numpy()
    shape = (len(weights), group_of_input.max() + 1)
    scales = (random.uniform(3, 6, shape) * weights.std() / 2**bits).astype(np.float16)
    zeros = np.full(shape, 2 ** (bits - 1))
    if not symmetric:
        zeros += random.integers(-1, 2, shape)
        zeros[3, 0], zeros[5, 0] = 0, 2**bits - 1
    scale, zero = scales[:, group_of_input].astype(np.float32), zeros[:, group_of_input]
    codes = np.clip(np.round(weights / scale) + zero, 0, 2**bits - 1).astype(np.int64)
    weights[:] = (codes - zero) * scale
    return codes, scales, zeros


def pack_rows(codes, bits):
    stream = (codes[..., None] >> np.arange(bits) & 1).reshape(len(codes), -1)
    return np.ascontiguousarray(np.packbits(stream, axis=1, bitorder="little")).view(np.int32)


def pack_gptq(codes, scales, zeros, group_of_input, bits, checkpoint_format):
    if checkpoint_format == "gptq" and bits == 3:
        zeros = zeros - 1
    qzeros = pack_rows(zeros.T, bits)
    if checkpoint_format == "gptq" and bits != 3:
        qzeros -= pack_rows(np.ones_like(zeros.T), bits)
    g_idx = group_of_input.astype(np.int32)
    qweight = pack_rows(codes, bits).T
    return {"qweight": qweight, "qzeros": qzeros, "scales": scales.T, "g_idx": g_idx}


def pack_awq(codes, scales, zeros):
    order = np.arange(len(codes)).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
    qweight, qzeros = (pack_rows(each[order].T, 4) for each in (codes, zeros))
    return {"qweight": qweight, "qzeros": qzeros, "scales": scales.T}


def save_packed(folder, model, packed, config):
    tensors = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    for name, parts in packed.items():
        del tensors[f"{name}.weight"]
        tensors |= {f"{name}.{part}": torch.tensor(value.copy()) for part, value in parts.items()}
    model.config.save_pretrained(folder)
    edit_json(folder / "config.json", quantization_config=config)
    save_file(tensors, folder / "model.safetensors")
    return model


def write_gptq(folder, kind="llama", **settings):
    config = {"quant_method": "gptq", "bits": 4, "group_size": 32, "sym": True, **settings}
    model, random, packed = random_model(kind, **SIZES), np.random.default_rng(0), {}
    for name, linear in linear_layers(model, config.get("lm_head")).items():
        rules = config.get("dynamic", {})
        rule = next((rule for rule in rules if re.match(rule[2:], name)), "+:")
        if rule.startswith("-:"):
            continue
        own = config | rules.get(rule, {})
        size = linear.in_features if own["group_size"] == -1 else own["group_size"]
        groups = np.arange(linear.in_features) // size
        if own.get("desc_act"):
            groups = random.permutation(groups)
        rounded = round_to_groups(linear, own["bits"], groups, own["sym"], random)
        version = own.get("checkpoint_format", "gptq")
        packed[name] = pack_gptq(*rounded, groups, own["bits"], version)
    return save_packed(folder, model, packed, config)


def write_awq(folder, kind="llama", group_size=32):
    config = {"quant_method": "awq", "bits": 4, "group_size": group_size, "version": "gemm"}
    model, random, packed = random_model(kind, **SIZES), np.random.default_rng(0), {}
    for name, linear in linear_layers(model).items():
        groups = np.arange(linear.in_features) // group_size
        packed[name] = pack_awq(*round_to_groups(linear, 4, groups, False, random))
    return save_packed(folder, model, packed, config)


def calibrate(module, random):
    arguments = module.quantization_scheme.weights
    scale = random.uniform(3, 6, module.weight_scale.shape) / 2**arguments.num_bits
    module.weight_scale.copy_(torch.tensor(scale) * module.weight.std())
    if not arguments.symmetric:
        module.weight_zero_point.copy_(torch.tensor(random.choice([-2, -1, 1], scale.shape)))


def write_compressed(folder, groups, dtype=torch.bfloat16, ignore=("lm_head",), sizes=SIZES):
    """The compressed-tensors package both compresses and decompresses."""
    from compressed_tensors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config

    model, random = random_model("llama", **sizes).to(dtype), np.random.default_rng(0)
    groups = {f"group_{i}": {"targets": ["Linear"], **group} for i, group in enumerate(groups)}
    apply_quantization_config(model, QuantizationConfig(config_groups=groups, ignore=list(ignore)))
    with torch.no_grad():
        for module in model.modules():
            if hasattr(module, "weight_scale"):
                calibrate(module, random)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)

    # Its products have the type of the scales, and only f32 holds them exactly.
    compressor.decompress_model(model.float())
    plain = random_model("llama", **sizes)
    assert not plain.load_state_dict(model.state_dict(), strict=False).missing_keys
    return plain


def edit_quantization(folder, path, value):
    """Sets the key of quantization_config that a path such as "a/b" leads to."""
    config = json.loads((folder / "config.json").read_text())["quantization_config"]
    *parents, key = path.split("/")
    inner = config
    for parent in parents:
        inner = inner[parent]
    inner[key] = value
    edit_json(folder / "config.json", quantization_config=config)
