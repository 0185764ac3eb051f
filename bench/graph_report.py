"""The results on ONNX models: a table of quality, and one of speed."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from alternation import median_ratio
from graph_inputs import TOKENS
from report import Results, table

QUALITY_COLUMNS = (
    *("Model", "Runtime", "File and settings", "MB", "Calibration samples", "Test samples"),
    *("Same top class", "Cosine", "Spearman"),
)
QUALITY_TEXT_COLUMNS = 3
SCORE_FORMATS = {"same_top": ".1%", "cosine": ".4f", "spearman": ".2%"}


@dataclass(frozen=True)
class Quality:
    model: str
    runtime: str
    choice: str
    file_bytes: int
    calibration_samples: int
    test_samples: int
    scores: dict[str, float]

    def cells(self) -> list[str]:
        return [
            *(self.model, self.runtime, f"`{self.choice}`", f"{self.file_bytes / 1e6:,.0f}"),
            *(str(self.calibration_samples), str(self.test_samples)),
            *(
                format(self.scores[key], style) if key in self.scores else ""
                for key, style in SCORE_FORMATS.items()
            ),
        ]


@dataclass
class GraphReport(Results):
    unit = "samples"
    threads: int
    qualities: list[Quality] = field(default_factory=list)

    def is_empty(self) -> bool:
        return not self.rows and not self.qualities

    def summary(self, precision: str) -> str:
        cases: dict[tuple[str, str], list[float]] = {}
        for row in self.rows:
            if row.precision == precision:
                cases.setdefault((row.model, row.phase), []).append(median_ratio(row.pairs))
        ratios = [min(against_each) for against_each in cases.values()]
        return (
            f"At {precision}, against the faster peer of each case: geometric mean "
            f"{geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}."
        )

    def lines(self) -> list[str]:
        lines = self.platform_lines(self.threads)
        lines += table(QUALITY_COLUMNS, QUALITY_TEXT_COLUMNS, [q.cells() for q in self.qualities])
        if self.rows:
            lines += ["", f"A timed sample is a photo, or {TOKENS} tokens.", *self.speed_lines()]
            lines += ["", *map(self.summary, dict.fromkeys(row.precision for row in self.rows))]
        return lines
