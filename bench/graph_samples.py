"""Which samples a model is calibrated and tested on, and the scores of its outputs."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graph_inputs import Array, Graph, read_lines
from programs import BenchError, cached

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png")
CALIBRATION_SAMPLES = 100
# ViT-B and BERT-base take fewer, to be done in minutes.
LARGE_MODEL_BYTES = 200_000_000
LARGE_CALIBRATION_SAMPLES, LARGE_TEST_SAMPLES = 32, 400


def list_photos(folder: Path) -> list[str]:
    return sorted(str(path) for path in folder.iterdir() if path.suffix.lower() in PHOTO_SUFFIXES)


def pick(samples: list[str], count: int) -> list[str]:
    return random.Random(0).sample(samples, min(count, len(samples)))


def read_sts(path: Path) -> tuple[list[str], Array]:
    """The sentences, with those of a pair next to each other, and each pair's similarity."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = filter(None, csv.reader(file))
            rows = [(one, other, float(score)) for one, other, score in lines]
    except ValueError as error:
        raise BenchError(f"{path} needs rows of two sentences and a number: {error}") from error
    sentences = [" ".join(text.split()) for row in rows for text in row[:2]]
    return sentences, np.array([row[2] for row in rows])


def record(graph: Graph, purpose: str, samples: list[str]) -> None:
    """Keeps files that were made from other samples from being reported as made from these."""
    if not samples:
        raise BenchError(f"there are no {purpose} samples for {graph.folder.name}")
    text = "".join(f"{sample}\n" for sample in samples)
    path = cached(graph.list_file(purpose), lambda new: new.write_text(text, "utf-8"))
    if path.read_text("utf-8") != text:
        raise BenchError(f"{path} lists other samples: remove its folder and export it again")


@dataclass(frozen=True)
class Data:
    """Each is a source of calibration samples and one of test samples."""

    photos: tuple[Path, Path] | None
    sentences: tuple[Path, Path] | None

    def read(self, graph: Graph) -> tuple[list[str], list[str]]:
        if graph.is_encoder and self.sentences:
            return read_lines(self.sentences[0]), read_sts(self.sentences[1])[0]
        if not graph.is_encoder and self.photos:
            return list_photos(self.photos[0]), list_photos(self.photos[1])
        option = "--sentences" if graph.is_encoder else "--photos"
        raise BenchError(f"{graph.folder.name} needs {option}")

    def assign(self, graph: Graph) -> None:
        calibration, test = self.read(graph)
        if shared := set(calibration) & set(test):
            raise BenchError(f"a calibration sample is also a test sample: {min(shared)}")
        is_large = graph.file.stat().st_size > LARGE_MODEL_BYTES
        count = LARGE_CALIBRATION_SAMPLES if is_large else CALIBRATION_SAMPLES
        record(graph, "calibration", pick(calibration, count))
        record(graph, "test", pick(test, LARGE_TEST_SAMPLES) if is_large else test)

    def scores(self, graph: Graph, rows: Array, reference: Array) -> dict[str, float]:
        scores = {"cosine": float(cosines(rows, reference).mean())}
        if not graph.is_encoder:
            scores["same_top"] = float((rows.argmax(1) == reference.argmax(1)).mean())
        elif self.sentences:
            sentences, similarities = read_sts(self.sentences[1])
            if sentences == graph.samples("test"):
                scores["spearman"] = spearman(cosines(rows[::2], rows[1::2]), similarities)
        return scores


def cosines(one: Array, other: Array) -> Array:
    lengths = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    return np.asarray((one * other).sum(1) / lengths)


def ranks(values: Array) -> Array:
    """Equal values share the mean of their ranks."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[groups])


def spearman(one: Array, other: Array) -> float:
    return float(np.corrcoef(ranks(one), ranks(other))[0, 1])
