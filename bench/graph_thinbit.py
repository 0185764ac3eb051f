"""thinbit's side of the comparison on ONNX models."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from graph_inputs import Array, Graph, Inputs, stack, summarize
from programs import cached, digest, run


@contextmanager
def data_path(graph: Graph, purpose: str) -> Iterator[Path]:
    """The samples as thinbit takes them: a file of sentences, or a folder of photos."""
    if graph.is_encoder:
        yield graph.list_file(purpose)
        return
    with TemporaryDirectory() as folder:
        for photo in map(Path, graph.samples(purpose)):
            Path(folder, photo.name).symlink_to(photo)
        yield Path(folder)


@contextmanager
def input_options(inputs: Inputs) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder:
        for name, array in inputs.items():
            np.save(f"{folder}/{name}.npy", array)
        yield [word for name in inputs for word in ("--input", f"{name}={folder}/{name}.npy")]


@dataclass(frozen=True)
class ThinbitGraphs:
    program: Path
    compile_options: Sequence[str]
    threads: int

    def verb(self, *arguments: object) -> Any:
        return json.loads(run(self.program, *arguments, "--threads", self.threads, "--json"))

    def file(self, graph: Graph, precision: str) -> Path:
        """Compiles once for each build and set of options, and keeps only the last file."""
        if precision == "f32":
            return graph.file

        def write(path: Path) -> None:
            for stale in graph.folder.glob("*.thinbit"):
                stale.unlink()
            with data_path(graph, "calibration") as data:
                options = ("--calibration", data, *self.compile_options)
                self.verb("compile", graph.file, *options, "-o", path)

        key = [self.program.stat().st_mtime_ns, self.compile_options]
        return cached(graph.folder / f"int8-{digest(key)}.thinbit", write)

    def latency_ms(self, file: Path, inputs: Inputs) -> float:
        with input_options(inputs) as options:
            return float(self.verb("bench", file, *options)["latency_ms"])

    def agreement(self, graph: Graph) -> dict[str, float]:
        with data_path(graph, "test") as data:
            file = self.file(graph, "int8")
            result = self.verb("eval", file, "--reference", graph.file, "--data", data)
        return {key: result[key] for key in ("same_top", "cosine")}

    def infer(self, file: Path, inputs: Inputs) -> Array:
        with input_options(inputs) as options, TemporaryDirectory() as folder:
            run(
                self.program, "infer", file, *options, "--output", folder, "--threads", self.threads
            )
            [output] = Path(folder).glob("*.npy")
            return summarize(np.load(output))

    def embeddings(self, graph: Graph) -> Array:
        """A row for each test sentence. Those of one length share a run, so none is padded."""
        samples = [graph.inputs(sentence) for sentence in graph.samples("test")]
        by_length = defaultdict(list)
        for index, sample in enumerate(samples):
            by_length[sample["input_ids"].size].append(index)
        file = self.file(graph, "int8")
        groups = list(by_length.values())
        rows = [self.infer(file, stack([samples[index] for index in group])) for group in groups]
        return np.asarray(np.concatenate(rows)[np.argsort(np.concatenate(groups))])
