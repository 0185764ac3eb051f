"""llama.cpp and ik_llama.cpp, through llama-quantize and llama-bench."""

import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from models import Model
from peer import IK_BITNET, USUAL, WARM_UP_TOKENS, Job, Peer, Settings, Speeds
from programs import cached, run

UNKNOWN_MODEL = ("unknown model architecture",)
INT4_TYPES = ("Q4_0", "IQ4_NL", "IQ4_XS", "Q4_K_S")
SUPERBLOCK = 256
SUPERBLOCK_TYPES = ("Q8_K_R8", "IQ4_XS", "Q4_K_S", "TQ2_0", "TQ1_0")
# The nearest head type with blocks of 32.
NARROW_HEAD_TYPES = {"q4_K": "q4_0", "iq4_xs": "iq4_nl", "q5_K": "q5_0", "q6_K": "q8_0"}
ONE_TOKEN = Job(threads=1, prompt=0, generate=1, full_warm_up=False)


def read_speeds(tests: list[dict[str, Any]], job: Job) -> Speeds:
    """The last sample of the job's own tests. Other tests and samples were warm-ups."""
    speeds = {(test["n_prompt"], test["n_gen"]): test["samples_ts"][-1] for test in tests}
    lengths = {"prefill": (job.prompt, 0), "decode": (0, job.generate)}
    return {phase: speeds[lengths[phase]] for phase in job.phases}


def fits_superblocks(model: Model) -> bool:
    """On widths such as 576, the quantizers fail or fall back to other types."""
    return model.largest_group(SUPERBLOCK) == SUPERBLOCK


class LlamaFamily(Peer):
    """The two share their files: with --pure, a type means the same tensors to both."""

    reads_gguf = True

    def __init__(self, programs: Path, head_type: str) -> None:
        super().__init__(head_type)
        self.programs = programs

    def file_types(self, model: Model, precision: str) -> Sequence[str]:
        kinds = super().file_types(model, precision)
        return [kind for kind in kinds if kind not in SUPERBLOCK_TYPES or fits_superblocks(model)]

    def convert(self, model: Model, file_type: str) -> Path:
        is_small = file_type in (*self.int4_types, *self.ternary_types)
        # A tied head is also the embedding, whose rows cannot be read from an interleaved type.
        head = self.head_type if is_small else "q8_0"
        if not fits_superblocks(model):
            head = NARROW_HEAD_TYPES.get(head, head)
        name = f"{file_type}-head-{head}" if is_small else file_type
        pure = ["--pure", "--token-embedding-type", head, "--output-tensor-type", head]

        def quantize(path: Path) -> None:
            # Only converting needs the gguf package.
            from gguf_file import write_gguf

            source = cached(model.gguf("float"), lambda to: write_gguf(model, to))
            run(
                self.programs / "llama-quantize",
                *([] if file_type.endswith(USUAL) else pure),
                *self.overrides(model, file_type),
                *(source, path, file_type.removesuffix(USUAL)),
                unsupported=UNKNOWN_MODEL,
            )
            # Given an unknown architecture, ik_llama.cpp succeeds and writes a broken file.
            self.bench(path, {}, ONE_TOKEN)

        return cached(model.gguf(name), quantize)

    def overrides(self, model: Model, file_type: str) -> list[str]:
        """The quantizer's arguments that change the file's keys."""
        return []

    def shared_file(self, model: Model, precision: str) -> Path:
        return self.convert(model, precision + USUAL)

    @abstractmethod
    def prompt_arguments(self, job: Job) -> list[object]:
        """The prompt's length, with the repetitions that give the job's kind of warm-up."""

    def bench(self, path: Path, settings: Settings, job: Job) -> list[dict[str, Any]]:
        output = run(
            self.programs / "llama-bench",
            *("-m", path, "-t", job.threads, "-n", job.generate, *self.prompt_arguments(job)),
            *(word for setting in settings.items() for word in setting),
            # Only the verbose log says why a model does not load.
            *("-ngl", 0, "-o", "json", "-v"),
            unsupported=UNKNOWN_MODEL,
        )
        # ik_llama.cpp logs to standard output too, even in the middle of its JSON.
        decoder = json.JSONDecoder()
        starts = re.finditer(r'\{\s*"build_commit"', output)
        return [decoder.raw_decode(output, start.start())[0] for start in starts]

    def version(self, sample: Path) -> str:
        return str(self.bench(sample, {}, ONE_TOKEN)[0]["build_commit"])

    def measure(self, path: Path, settings: Settings, job: Job) -> Speeds:
        return read_speeds(self.bench(path, settings, job), job)


class LlamaCpp(LlamaFamily):
    name = "llama.cpp"
    int8_types = ("Q8_0",)
    int4_types = INT4_TYPES
    ternary_types = ("TQ2_0", "TQ1_0")
    starting_settings = ({"-fa": "on"},)
    changes = ({"-fa": "off"}, {"--repack": "0"}, {"-ub": "128"})

    def prompt_arguments(self, job: Job) -> list[object]:
        if job.full_warm_up:
            return ["-p", job.prompt, "-r", 1]
        return ["-p", f"{WARM_UP_TOKENS},{job.prompt}", "-r", 1, "--no-warmup"]


class IkLlamaCpp(LlamaFamily):
    name = "ik_llama.cpp"
    int8_types = ("Q8_0", "Q8_K_R8")
    int4_types = INT4_TYPES
    ternary_types = ("IQ2_BN", "IQ1_BN", "IQ2_BN_R4")
    # Repacking helps some types and hurts others.
    starting_settings = ({"-rtr": "0"}, {"-rtr": "1"})
    changes = ({"-fa": "0"}, {"-ub": "128"}, {"-mqkv": "1"})

    def overrides(self, model: Model, file_type: str) -> list[str]:
        # Files of the other types are llama.cpp's too.
        if file_type in self.ternary_types and model.config["model_type"] == "bitnet":
            return ["--override-kv", f"general.architecture=str:{IK_BITNET}"]
        return []

    def prompt_arguments(self, job: Job) -> list[object]:
        # Its own warm-up is a single token.
        return ["-p", job.prompt, "-r", 2 if job.full_warm_up and job.prompt else 1]
