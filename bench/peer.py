"""What a timed run is, and what the comparison needs from a peer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from models import Model

PHASES = ("prefill", "decode")
USUAL_PRECISIONS = ("int8", "int4")
PRECISIONS = (*USUAL_PRECISIONS, "ternary")
# At these, thinbit runs the very file that llama-quantize writes by default.
SHARED_FILES = ("Q8_0", "Q4_0", "Q4_K_M")
# Ends the name of a type that has its usual mix of tensors, and not only its own.
USUAL = "-usual"
# GGUF types for the embedding and the output head below int8. Peers that only have 4-bit and 8-bit
# heads take the 4-bit one for the first group.
SMALL_HEAD_TYPES = ("q4_0", "q4_K", "iq4_nl", "iq4_xs")
HEAD_TYPES = (*SMALL_HEAD_TYPES, "q5_0", "q5_K", "q6_K", "q8_0")
# llama.cpp knows only `bitnet`, with SiLU. This one has the squared ReLU.
IK_BITNET = "bitnet-b1.58"

WARM_UP_TOKENS = 8

Speeds = dict[str, float]  # tokens a second, by phase
Settings = Mapping[str, str]


@dataclass(frozen=True)
class Job:
    """One run. Both phases start from an empty cache, and a length of 0 skips one."""

    threads: int
    prompt: int
    generate: int
    full_warm_up: bool  # on the whole prompt, or else on a few tokens

    @property
    def phases(self) -> list[str]:
        lengths = (self.prompt, self.generate)
        return [phase for phase, length in zip(PHASES, lengths, strict=True) if length]

    def only(self, phases: Sequence[str]) -> "Job":
        return replace(
            self,
            prompt=self.prompt if "prefill" in phases else 0,
            generate=self.generate if "decode" in phases else 0,
        )


@dataclass(frozen=True)
class Choice:
    file_type: str
    settings: Settings

    def with_change(self, change: Settings) -> "Choice":
        return Choice(self.file_type, {**self.settings, **change})

    def __str__(self) -> str:
        return " ".join([self.file_type, *(f"{k}={v}" for k, v in self.settings.items())])


class Peer(ABC):
    name: str
    int8_types: Sequence[str]
    int4_types: Sequence[str]
    ternary_types: Sequence[str] = ()
    reads_gguf = False
    # Every file type is tried with each of these.
    starting_settings: Sequence[Settings] = ({},)
    # Each of these is then tried once on top of the best so far.
    changes: Sequence[Settings] = ()

    def __init__(self, head_type: str) -> None:
        self.head_type = head_type

    def file_types(self, model: Model, precision: str) -> Sequence[str]:
        if precision in SHARED_FILES and self.reads_gguf:
            return [precision + USUAL]
        if precision == "ternary":
            return self.ternary_types
        return self.int8_types if precision in ("int8", "Q8_0") else self.int4_types

    @abstractmethod
    def version(self, sample: Path) -> str:
        """`sample` is a converted model, for a program that only tells its version in a result."""

    @abstractmethod
    def convert(self, model: Model, file_type: str) -> Path:
        """Returns the model's file or folder of that type, and writes it if it is missing."""

    @abstractmethod
    def measure(self, path: Path, settings: Settings, job: Job) -> Speeds: ...
