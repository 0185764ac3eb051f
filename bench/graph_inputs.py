"""An ONNX model's folder, and the arrays that it takes for photos or sentences."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Inputs = dict[str, Array]

TOKENS = 128


def timm_pixels(photo: Any, settings: dict[str, Any]) -> Array:
    """The shorter side is resized, and the middle is cut out."""
    from PIL import Image

    size = settings["input_size"][-1]
    shorter = int(size / settings["crop_pct"])
    width, height = (shorter * side // min(photo.size) for side in photo.size)
    photo = photo.resize((width, height), Image.Resampling[settings["interpolation"].upper()])
    left, top = round((width - size) / 2), round((height - size) / 2)
    pixels = np.asarray(photo)[top : top + size, left : left + size]
    return np.asarray((pixels / 255 - settings["mean"]) / settings["std"])


def vit_pixels(photo: Any, settings: dict[str, Any]) -> Array:
    from PIL import Image

    pixels = np.asarray(photo.resize((settings["size"],) * 2, Image.Resampling.BILINEAR))
    return np.asarray((pixels / 255 - settings["image_mean"]) / settings["image_std"])


def stack(samples: Sequence[Inputs]) -> Inputs:
    return {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}


def summarize(output: Array) -> Array:
    """A row for each sample: its logits, or the mean over its tokens, of which none is padding."""
    return np.asarray(output.mean(1)) if output.ndim == 3 else output


@dataclass(frozen=True)
class Graph:
    """A folder that export_graphs.py wrote. A sample is a photo's path or a sentence."""

    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def is_encoder(self) -> bool:
        return (self.folder / "tokenizer.json").exists()

    @property
    def is_transformer(self) -> bool:
        return "num_attention_heads" in self.config

    @cached_property
    def config(self) -> Any:
        return json.loads((self.folder / "config.json").read_bytes())

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(TOKENS)
        return tokenizer

    def sentence_inputs(self, sentence: str) -> Inputs:
        ids = np.array([self.tokenizer.encode(sentence).ids], np.int64)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}

    def photo_inputs(self, path: str) -> Inputs:
        from PIL import Image

        photo = Image.open(path).convert("RGB")
        if self.is_transformer:
            settings = json.loads((self.folder / "preprocessor_config.json").read_bytes())
            name, pixels = "pixel_values", vit_pixels(photo, settings)
        else:
            name, pixels = "x", timm_pixels(photo, self.config["pretrained_cfg"])
        return {name: np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)}

    def inputs(self, sample: str) -> Inputs:
        """A batch of one."""
        return self.sentence_inputs(sample) if self.is_encoder else self.photo_inputs(sample)

    def list_file(self, purpose: str) -> Path:
        """The `calibration` or `test` samples, one a line."""
        return self.folder / f"{purpose}.txt"

    def samples(self, purpose: str) -> list[str]:
        return read_lines(self.list_file(purpose))

    def timed_inputs(self, batch: int) -> Inputs:
        samples = self.samples("test")
        if self.is_encoder:
            # Every word gives a token or more, so the text is cut at the full length.
            samples = [" ".join([sample] * TOKENS) for sample in samples]
        return stack([self.inputs(samples[row % len(samples)]) for row in range(batch)])


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
