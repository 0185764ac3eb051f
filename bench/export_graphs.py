#!/usr/bin/env python3
"""Writes compare_graphs.py's models as WORK/NAME/model.onnx. See README.md beside this file."""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download

from programs import cached

OPSET = 17
IMAGE_SHAPE = (2, 3, 224, 224)
TOKENIZER_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")


class MaskedEncoder(torch.nn.Module):  # type: ignore[misc]
    """Builds the additive mask in the classic way, which ONNX Runtime's optimizer recognizes."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any, mask: Any, types: Any) -> Any:
        bias = (1 - mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        return self.model(ids, bias, types).last_hidden_state


def copy_files(model_id: str, folder: Path, *names: str) -> None:
    for name in names:
        shutil.copyfile(hf_hub_download(model_id, name), folder / Path(name).name)


def export(model: Any, inputs: dict[str, Any], output: str, axes: list[str], folder: Path) -> None:
    """`axes` names the leading axes, which stay dynamic in every input and in the output."""
    torch.onnx.export(
        model.eval(),
        tuple(inputs.values()),
        folder / "model.onnx",
        input_names=list(inputs),
        output_names=[output],
        dynamic_axes={name: dict(enumerate(axes)) for name in [*inputs, output]},
        opset_version=OPSET,
        dynamo=False,
    )


def write_timm(model_id: str, folder: Path) -> None:
    import timm

    model = timm.create_model(f"hf-hub:{model_id}", pretrained=True, exportable=True)
    export(model, {"x": torch.zeros(IMAGE_SHAPE)}, "logits", ["batch"], folder)
    copy_files(model_id, folder, "config.json")


def write_vit(model_id: str, folder: Path) -> None:
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained(model_id, attn_implementation="eager")
    export(model, {"pixel_values": torch.zeros(IMAGE_SHAPE)}, "logits", ["batch"], folder)
    copy_files(model_id, folder, "config.json", "preprocessor_config.json")


def write_bert(model_id: str, folder: Path) -> None:
    from transformers import BertModel

    model = BertModel.from_pretrained(
        model_id, attn_implementation="eager", add_pooling_layer=False
    )
    names = ("input_ids", "attention_mask", "token_type_ids")
    inputs = {name: torch.ones(2, 3, dtype=torch.int64) for name in names}
    export(MaskedEncoder(model), inputs, "last_hidden_state", ["batch", "sequence"], folder)
    copy_files(model_id, folder, *TOKENIZER_FILES)


def write_published(model_id: str, folder: Path) -> None:
    copy_files(model_id, folder, "onnx/model.onnx", *TOKENIZER_FILES)


MODELS: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(write_timm, "timm/resnet18.a1_in1k"),
    "resnet50": partial(write_timm, "timm/resnet50.a1_in1k"),
    "efficientnet-b0": partial(write_timm, "timm/efficientnet_b0.ra_in1k"),
    "mobilenetv3": partial(write_timm, "timm/mobilenetv3_large_100.ra_in1k"),
    "vit-base": partial(write_vit, "google/vit-base-patch16-224"),
    "minilm": partial(write_published, "Xenova/all-MiniLM-L6-v2"),
    "bert-base": partial(write_bert, "google-bert/bert-base-uncased"),
}


def write_model(name: str, folder: Path) -> None:
    folder.mkdir()
    MODELS[name](folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS, help="(all)")
    options = parser.parse_args()
    for name in options.models:
        cached(options.work / name, partial(write_model, name))


if __name__ == "__main__":
    main()
