"""OpenVINO GenAI and ONNX Runtime GenAI, through their exporters and python_timer.py."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

from models import Model
from peer import SMALL_HEAD_TYPES, USUAL, Job, Peer, Settings, Speeds
from programs import cached, package_version, run

TIMER = Path(__file__).with_name("python_timer.py")
# Large groups of weights are the fastest and the smallest.
GROUP = 128


class PythonPeer(Peer):
    package: str

    def __init__(self, python: Path, head_type: str) -> None:
        super().__init__(head_type)
        self.python = python
        self.head_bits = 4 if head_type in SMALL_HEAD_TYPES else 8

    def folder(self, model: Model, file_type: str) -> Path:
        head = f"-head-int{self.head_bits}" if file_type in self.int4_types else ""
        return model.work / self.name / f"{file_type}{head}"

    def version(self, sample: Path) -> str:
        return package_version(self.python, self.package)

    def measure(self, path: Path, settings: Settings, job: Job) -> Speeds:
        arguments = (self.name, path, json.dumps(settings), json.dumps(asdict(job)))
        speeds: Speeds = json.loads(run(self.python, TIMER, *arguments).splitlines()[-1])
        return speeds


class OpenVino(PythonPeer):
    name = "openvino"
    package = "openvino-genai"
    reads_gguf = True
    int8_types = ("int8-asym",)
    int4_types = ("int4-sym",)
    # Activations are quantized in groups of 32 by default.
    changes = (
        {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "64"},
        {"DYNAMIC_QUANTIZATION_GROUP_SIZE": "128"},
        {"ATTENTION_BACKEND": "SDPA"},
    )

    def convert(self, model: Model, file_type: str) -> Path:
        if file_type.endswith(USUAL):
            # The peers that can write it come first.
            return model.gguf(file_type)
        weights, symmetry = file_type.split("-")
        options: list[object] = ["--weight-format", weights]
        if symmetry == "sym":
            options += ["--sym"]
        if weights == "int4":
            options += ["--ratio", 1, "--group-size", model.largest_group(GROUP)]
            options += ["--all-layers"] if self.head_bits == 4 else []

        def export(path: Path) -> None:
            run(
                *(self.python, "-m", "optimum.commands.optimum_cli", "export", "openvino"),
                *("--model", model.checkpoint, "--task", "text-generation-with-past", *options),
                *("--disable-convert-tokenizer", path),
                unsupported=("custom or unsupported architecture",),
            )

        return cached(self.folder(model, file_type), export)


def link_with_tokenizer(checkpoint: Path, folder: Path) -> None:
    """A view of the checkpoint with a one-word tokenizer, which the exporter loads and copies."""
    for file in [checkpoint / "config.json", *checkpoint.glob("model*.safetensors*")]:
        (folder / file.name).symlink_to(file)
    words = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    (folder / "tokenizer.json").write_text(json.dumps({"added_tokens": [], "model": words}))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


class OnnxRuntime(PythonPeer):
    name = "onnxruntime"
    package = "onnxruntime-genai"
    int8_types = ("int8",)
    int4_types = ("int4",)

    def convert(self, model: Model, file_type: str) -> Path:
        # Level 4 is int8 activations. Without pruning, prefill computes every position's logits.
        options = ["accuracy_level=4", "prune_lm_head=true"]
        options += [f"block_size={model.largest_group(GROUP)}"]
        if file_type == "int4":
            options += ["op_types_to_quantize=MatMul/Gather"]
        if file_type == "int4" and self.head_bits == 8:
            # The exporter (0.18) writes a broken graph if this head is also the embedding.
            options += ["matmul_mixed_precision=last_matmul:int8", "shared_embeddings=false"]

        def export(path: Path) -> None:
            with tempfile.TemporaryDirectory(dir=path.parent) as view:
                link_with_tokenizer(model.checkpoint, Path(view))
                run(
                    *(self.python, "-m", "onnxruntime_genai.models.builder", "-e", "cpu"),
                    *("-i", view, "-o", path, "-c", Path(view) / "cache", "-p", file_type),
                    *("--extra_options", "hf_token=false", *options),
                    unsupported=("is not currently supported",),
                )

        return cached(self.folder(model, file_type), export)
