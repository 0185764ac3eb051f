"""The comparison's results, as JSON and as a Markdown table."""

import json
import platform
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import ClassVar

from alternation import Pair, median_ratio
from peer import Job
from programs import BenchError, UnsupportedError, note

COLUMNS = (
    *("Model", "Precision", "Phase", "Peer", "Peer's file and settings"),
    *("thinbit MB", "Peer MB", "thinbit {unit}/s", "Peer {unit}/s", "Ratio", "Range", "Pairs"),
)
TEXT_COLUMNS = 5


@dataclass(frozen=True)
class Row:
    model: str
    precision: str
    phase: str
    peer: str
    choice: str
    thinbit_bytes: int
    peer_bytes: int
    pairs: Sequence[Pair]

    def medians(self, unit: str) -> dict[str, float]:
        return {
            f"thinbit_{unit}_per_s": median(pair.ours for pair in self.pairs),
            f"peer_{unit}_per_s": median(pair.theirs for pair in self.pairs),
            "ratio": median_ratio(self.pairs),
        }

    def cells(self, unit: str) -> list[str]:
        ours, theirs, ratio = self.medians(unit).values()
        ratios = [pair.ours / pair.theirs for pair in self.pairs]
        return [
            *(self.model, self.precision, self.phase, self.peer, f"`{self.choice}`"),
            *(f"{self.thinbit_bytes / 1e6:,.0f}", f"{self.peer_bytes / 1e6:,.0f}"),
            *(f"{ours:,.1f}", f"{theirs:,.1f}", f"{ratio:.2f}"),
            *(f"{min(ratios):.2f}-{max(ratios):.2f}", str(len(ratios))),
        ]


@dataclass(frozen=True)
class Absence:
    """A peer that was not timed, because it does not support the model or because it failed."""

    model: str
    precision: str
    peer: str
    unsupported: bool
    reason: str

    def __str__(self) -> str:
        verb = "does not support" if self.unsupported else "failed on"
        return f"{self.peer} {verb} {self.model} at {self.precision}: {self.reason}"


def cpu_name() -> str:
    """With family and model, because virtual machines give several generations one name."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "cpu family" not in facts:
        return platform.machine()
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table(columns: Sequence[str], text_columns: int, rows: Sequence[Sequence[str]]) -> list[str]:
    """Its lines, after an empty one. Without rows there are none."""
    rule = ["---"] * text_columns + ["---:"] * (len(columns) - text_columns)
    return ["", *map(table_line, [columns, rule, *rows])] if rows else []


@dataclass
class Results(ABC):
    unit: ClassVar[str]  # what a speed counts
    cpu: str
    options: str
    _: KW_ONLY
    versions: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    absences: list[Absence] = field(default_factory=list)

    @abstractmethod
    def lines(self) -> list[str]:
        """The Markdown above the list of absences."""

    def is_empty(self) -> bool:
        return not self.rows

    def record_absence(self, model: str, precision: str, peer: str, error: BenchError) -> None:
        unsupported = isinstance(error, UnsupportedError)
        self.absences.append(Absence(model, precision, peer, unsupported, str(error)))
        note(str(self.absences[-1]))

    def platform_lines(self, threads: int) -> list[str]:
        return [
            f"{self.cpu}, {threads} threads" + (f", `{self.options}`." if self.options else "."),
            "Peers: " + ", ".join(f"{peer} {text}" for peer, text in self.versions.items()) + ".",
        ]

    def speed_lines(self) -> list[str]:
        columns = [column.format(unit=self.unit) for column in COLUMNS]
        return [
            "Speeds are medians. Ratio is the median of thinbit / peer over neighbouring runs.",
            *table(columns, TEXT_COLUMNS, [row.cells(self.unit) for row in self.rows]),
        ]

    def json(self) -> str:
        rows = [asdict(row) | row.medians(self.unit) for row in self.rows]
        return json.dumps(asdict(self) | {"rows": rows}, indent=2) + "\n"

    def markdown(self) -> str:
        lines = self.lines()
        if self.absences:
            lines += ["", *(f"- {absence}" for absence in self.absences)]
        return "\n".join(lines) + "\n"

    def print_after(self, fill: Callable[[], None]) -> int:
        """Returns the exit status."""
        try:
            fill()
        except (BenchError, OSError) as error:
            note(f"error: {error}")
            return 1
        finally:
            # What was measured before a failure or Ctrl-C is still worth having.
            if not self.is_empty():
                print(self.markdown(), end="")
        return 0 if all(absence.unsupported for absence in self.absences) else 1


@dataclass
class Report(Results):
    unit = "tokens"
    head_type: str
    job: Job

    def lines(self) -> list[str]:
        return [
            *self.platform_lines(self.job.threads),
            f"Their head below int8 is {self.head_type}, or the nearest type that they can use.",
            f"Prefill of {self.job.prompt} tokens, generation of {self.job.generate}.",
            *self.speed_lines(),
        ]
