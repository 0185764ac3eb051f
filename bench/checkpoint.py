"""Hugging Face checkpoints: where their tensors lie, and writing one with random bf16 weights."""

import copy
import json
import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from programs import BenchError

Shapes = Mapping[str, tuple[int, ...]]

WEIGHT_DEVIATION = 0.02
BF16_BYTES = 2
BF16_ONE = 0x3F80
CHUNK_VALUES = 1 << 22


class StoredTensor(NamedTuple):
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]


def read_layout(folder: Path) -> dict[str, StoredTensor]:
    """Reads the safetensors headers. numpy has no bf16, so callers map the bytes themselves."""
    layout = {}
    for path in sorted(folder.glob("model*.safetensors")):
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if not 0 < length < path.stat().st_size:
                raise BenchError(f"{path} is not a safetensors file")
            entries = json.loads(file.read(length))
        entries.pop("__metadata__", None)
        for name, entry in entries.items():
            offset = 8 + length + entry["data_offsets"][0]
            layout[name] = StoredTensor(path, offset, entry["dtype"], tuple(entry["shape"]))
    if not layout:
        raise BenchError(f"{folder} has no model*.safetensors file")
    return layout


def tensor_shapes(config: Mapping[str, Any]) -> Shapes:
    """The tensors that transformers would save for the config. A tied head appears once."""
    import torch
    from transformers import CONFIG_MAPPING, AutoModelForCausalLM

    if config["model_type"] not in CONFIG_MAPPING:
        raise BenchError(f"transformers does not know the model type {config['model_type']}")
    # transformers edits the nested dictionaries that it is given.
    settings = CONFIG_MAPPING[config["model_type"]].from_dict(copy.deepcopy(dict(config)))
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(settings)
    return {name: tuple(weight.shape) for name, weight in model.named_parameters()}


def safetensors_header(shapes: Shapes) -> bytes:
    """A 64-bit length, then JSON padded so that the data starts on a 64-byte boundary."""
    entries: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    start = 0
    for name, shape in shapes.items():
        end = start + BF16_BYTES * math.prod(shape)
        entries[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
        start = end
    text = json.dumps(entries).encode()
    text += b" " * (-(len(text) + 8) % 64)
    return struct.pack("<Q", len(text)) + text


def as_bf16(values: npt.NDArray[Any]) -> npt.NDArray[np.uint16]:
    return (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2")


def write_weights(shapes: Shapes, path: Path, is_ternary: bool = False) -> None:
    """Streams the file: ones for vectors (the norms' gains), and seeded noise for the rest."""
    generator = np.random.default_rng(0)
    # Drawing from a pool is several times faster than drawing normals.
    normal = as_bf16(generator.normal(0, WEIGHT_DEVIATION, 1 << 16))
    ternary = as_bf16(np.array([-1, 0, 1]) * WEIGHT_DEVIATION)
    with path.open("wb") as file:
        file.write(safetensors_header(shapes))
        for name, shape in shapes.items():
            pool = ternary if is_ternary and ".layers." in name else normal
            total = math.prod(shape)
            if len(shape) == 1:
                file.write(np.full(total, BF16_ONE, "<u2").tobytes())
                continue
            for start in range(0, total, CHUNK_VALUES):
                count = min(CHUNK_VALUES, total - start)
                picks = generator.integers(len(pool), size=count, dtype=np.uint16)
                file.write(pool.take(picks).tobytes())


def write_random_checkpoint(config: Mapping[str, Any], folder: Path) -> None:
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    write_weights(
        tensor_shapes(config), folder / "model.safetensors", config["model_type"] == "bitnet"
    )
