"""The comparison's results, as JSON and as a Markdown table."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from alternation import Pair, median_ratio
from peer import Job

COLUMNS = (
    *("Model", "Precision", "Phase", "Peer", "Peer's file and settings"),
    *("thinbit MB", "Peer MB", "thinbit tokens/s", "Peer tokens/s", "Ratio", "Range", "Pairs"),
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

    def medians(self) -> dict[str, float]:
        return {
            "thinbit_tokens_per_s": median(pair.ours for pair in self.pairs),
            "peer_tokens_per_s": median(pair.theirs for pair in self.pairs),
            "ratio": median_ratio(self.pairs),
        }

    def cells(self) -> list[str]:
        ours, theirs, ratio = self.medians().values()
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


@dataclass
class Report:
    cpu: str
    options: str
    head_type: str
    job: Job
    versions: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    absences: list[Absence] = field(default_factory=list)

    def json(self) -> str:
        rows = [asdict(row) | row.medians() for row in self.rows]
        return json.dumps(asdict(self) | {"rows": rows}, indent=2) + "\n"

    def markdown(self) -> str:
        job = self.job
        rule = ["---"] * TEXT_COLUMNS + ["---:"] * (len(COLUMNS) - TEXT_COLUMNS)
        lines = [
            f"{self.cpu}, {job.threads} threads"
            + (f", `{self.options}`." if self.options else "."),
            f"Prefill of {job.prompt} tokens, generation of {job.generate}.",
            "Peers: " + ", ".join(f"{peer} {text}" for peer, text in self.versions.items()) + ".",
            f"Their head below int8 is {self.head_type}, or the nearest type that they can use.",
            "Speeds are medians. Ratio is the median of thinbit / peer over neighbouring runs.",
            "",
            *map(table_line, [COLUMNS, rule, *(row.cells() for row in self.rows)]),
        ]
        if self.absences:
            lines += ["", *(f"- {absence}" for absence in self.absences)]
        return "\n".join(lines) + "\n"
