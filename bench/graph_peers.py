"""OpenVINO and ONNX Runtime on ONNX models, through graph_converter.py and graph_runner.py."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from graph_inputs import Array, Graph
from peer import Choice
from programs import cached, run

CONVERTER = Path(__file__).with_name("graph_converter.py")
RUNNER = Path(__file__).with_name("graph_runner.py")
# The exported file itself.
ORIGINAL = "f32"


@dataclass(frozen=True)
class GraphPeer(ABC):
    name: ClassVar[str]  # also that of its Python package
    suffix: ClassVar[str]
    python: Path
    threads: int

    @abstractmethod
    def choices(self, graph: Graph, precision: str) -> Sequence[Choice]: ...

    def convert(self, graph: Graph, file_type: str) -> Path:
        if file_type == ORIGINAL:
            return graph.file
        return cached(
            graph.folder / self.name / f"{file_type}{self.suffix}",
            lambda path: run(self.python, CONVERTER, self.name, graph.folder, file_type, path),
        )

    def run(self, graph: Graph, choice: Choice, verb: str, argument: object) -> str:
        file, settings = self.convert(graph, choice.file_type), json.dumps(choice.settings)
        arguments = (self.name, graph.folder, file, settings, self.threads, verb, argument)
        return run(self.python, RUNNER, *arguments)

    def latency_ms(self, graph: Graph, choice: Choice, batch: int) -> float:
        return float(self.run(graph, choice, "time", batch).splitlines()[-1])

    def outputs(self, graph: Graph, choice: Choice) -> Array:
        """A row for each test sample."""
        path = graph.folder / self.name / f"{str(choice).replace(' ', '-')}.npy"
        return np.asarray(np.load(cached(path, lambda new: self.run(graph, choice, "infer", new))))


class OpenVinoGraphs(GraphPeer):
    name = "openvino"
    suffix = ""

    def choices(self, graph: Graph, precision: str) -> Sequence[Choice]:
        # Without this, whatever is not int8 runs in bf16 on a CPU that has it.
        exact = {"INFERENCE_PRECISION_HINT": "f32"}
        if precision == "f32":
            return [Choice(ORIGINAL, exact)]
        kinds = ["transformer"] if graph.is_transformer else ["performance", "mixed"]
        return [Choice(kind, settings) for kind in kinds for settings in ({}, exact)]


class OnnxRuntimeGraphs(GraphPeer):
    name = "onnxruntime"
    suffix = ".onnx"

    def choices(self, graph: Graph, precision: str) -> Sequence[Choice]:
        if precision == "f32":
            kinds = [ORIGINAL, "fused"] if graph.is_transformer else [ORIGINAL]
        else:
            kinds = ["dynamic", "static"] if graph.is_transformer else ["static", "percentile"]
        return [Choice(kind, {}) for kind in kinds]
