"""thinbit's side of the comparison."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models import Model
from peer import Job, Speeds
from programs import run


@dataclass(frozen=True)
class Thinbit:
    program: Path
    isa: str | None

    def verb(self, verb: str, model: Model, precision: str, *options: object) -> Any:
        isa = ["--isa", self.isa] if self.isa else []
        arguments = [model.checkpoint, "--precision", precision, *isa, *options, "--json"]
        return json.loads(run(self.program, verb, *arguments))

    def file_bytes(self, model: Model, precision: str) -> int:
        return int(self.verb("inspect", model, precision)["file_bytes"])

    def measure(self, model: Model, precision: str, job: Job) -> Speeds:
        result = self.verb(
            *("bench", model, precision, "--threads", job.threads),
            *("--prompt", job.prompt, "--generate", job.generate, "--repeat", 1),
        )
        return {phase: result[f"{phase}_tokens_per_s"] for phase in job.phases}
