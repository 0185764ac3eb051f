"""The models to time: real checkpoints, random ones in a config's shape, and their miniatures."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checkpoint import read_layout, write_random_checkpoint
from programs import BenchError, cached

# Even at four bits this is larger than the cache that a few cores share, so that a miniature's
# generation is bound by memory as the whole model's is.
MINIATURE_PARAMETERS = 150_000_000
VOCABULARY_MULTIPLE = 256


@dataclass(frozen=True)
class Model:
    name: str
    checkpoint: Path
    work: Path

    @property
    def config(self) -> dict[str, Any]:
        return read_config(self.checkpoint / "config.json")

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tensor.shape for tensor in read_layout(self.checkpoint).values()]

    def gguf(self, name: str) -> Path:
        return self.work / "gguf" / f"{name}.gguf"

    def largest_group(self, limit: int) -> int:
        """The largest divisor of `limit` that divides the rows of every matrix."""
        return math.gcd(limit, *(shape[1] for shape in self.shapes if len(shape) == 2))


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise BenchError(f"cannot read {path}: {error}") from error
    if not isinstance(config, dict) or "model_type" not in config:
        raise BenchError(f"{path} is not a model's config: it has no model_type")
    return config


def claim(work: Path, config: Mapping[str, Any]) -> None:
    """Keeps two models of one name from being timed on each other's converted files."""
    record = cached(work / "config.json", lambda path: path.write_text(json.dumps(config)))
    if read_config(record) != config:
        raise BenchError(f"{work} holds another model's files: remove it or change --work")


def random_model(name: str, config: Mapping[str, Any], work: Path) -> Model:
    claim(work, config)
    folder = cached(work / "checkpoint", lambda path: write_random_checkpoint(config, path))
    return Model(name, folder, work)


def download(model_id: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model_id, allow_patterns=["*.json", "model*.safetensors"]))
    except (OSError, ValueError) as error:
        raise BenchError(f"{model_id} is no file, folder or reachable model: {error}") from error


def open_model(source: str, work: Path) -> Model:
    """`source` is a config file, a checkpoint folder or a Hugging Face id."""
    path = Path(source).absolute()
    if path.is_file() or path.suffix == ".json":
        name = path.parent.name if path.stem == "config" else path.stem
        return random_model(f"{name} (random)", read_config(path), work / name)
    if path.is_dir():
        name = path.resolve().name
        model = Model(name, path, work / name)
    else:
        model = Model(source, download(source), work / source.replace("/", "--"))
    claim(model.work, model.config)
    return model


def shrink(config: Mapping[str, Any], fraction: float) -> dict[str, Any]:
    """Keeps the widths and cuts layers and vocabulary alike, so the head keeps its share."""
    kinds = config.get("layer_types") or []
    period = config.get("sliding_window_pattern") or 1
    with_every_kind = max((kinds.index(kind) + 1 for kind in kinds), default=period)
    layers = max(math.ceil(config["num_hidden_layers"] * fraction), with_every_kind)
    words = config["vocab_size"] * layers / config["num_hidden_layers"]
    result = {
        **config,
        "num_hidden_layers": layers,
        "vocab_size": math.ceil(words / VOCABULARY_MULTIPLE) * VOCABULARY_MULTIPLE,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    if kinds:
        result["layer_types"] = kinds[:layers]
    if config.get("full_attn_idxs"):
        attention = [index for index in config["full_attn_idxs"] if index < layers]
        result["full_attn_idxs"] = attention or [layers - 1]
    return result


def miniature(model: Model) -> Model:
    """A model with the same matrix shapes and fewer layers, on which settings are quick to try."""
    fraction = MINIATURE_PARAMETERS / sum(math.prod(shape) for shape in model.shapes)
    if fraction >= 1:
        return model
    return random_model(model.name, shrink(model.config, fraction), model.work / "miniature")
