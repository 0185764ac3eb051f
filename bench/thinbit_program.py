"""thinbit's side of the comparison."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llama_peers import LlamaFamily
from models import Model
from peer import SHARED_FILES, Job, Speeds
from programs import run


@dataclass(frozen=True)
class Thinbit:
    program: Path
    options: Sequence[str]
    # Writes the files that thinbit shares with the peers.
    quantizer: LlamaFamily | None

    def source(self, model: Model, precision: str) -> list[object]:
        if self.quantizer and precision in SHARED_FILES:
            return [self.quantizer.shared_file(model, precision)]
        return [model.checkpoint, "--precision", precision]

    def verb(self, verb: str, model: Model, precision: str, *options: object) -> Any:
        arguments = [*self.source(model, precision), *self.options, *options, "--json"]
        return json.loads(run(self.program, verb, *arguments))

    def file_bytes(self, model: Model, precision: str) -> int:
        return int(self.verb("inspect", model, precision)["file_bytes"])

    def measure(self, model: Model, precision: str, job: Job) -> Speeds:
        result = self.verb(
            *("bench", model, precision, "--threads", job.threads),
            *("--prompt", job.prompt, "--generate", job.generate, "--repeat", 1),
        )
        return {phase: result[f"{phase}_tokens_per_s"] for phase in job.phases}
