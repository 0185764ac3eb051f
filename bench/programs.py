"""Running other programs, and keeping what they write only once it is complete."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

NO_TELEMETRY = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
MESSAGE_LINES = 3
BUILT_THINBIT = Path(__file__).absolute().parents[1] / "build/thinbit"


class BenchError(Exception):
    """A failure whose message is meant for the user."""


class UnsupportedError(BenchError):
    """A peer, or its converter, does not know the model's architecture."""


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    # Not resolved: a virtual environment's python is a link, and works only by its own name.
    return Path(text).absolute()


def new_file(text: str) -> Path:
    if not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {Path(text).parent} does not exist")
    return Path(text)


def run(*command: object, unsupported: tuple[str, ...] = ()) -> str:
    """Returns standard output. `unsupported` holds the program's words for an unknown model."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | NO_TELEMETRY,
            check=False,
        )
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error.strerror}") from error
    if result.returncode == 0:
        return result.stdout
    lines = [line.strip() for line in result.stderr.splitlines() if line.strip()]
    for line in reversed(lines):
        if any(phrase in line for phrase in unsupported):
            raise UnsupportedError(line)
    # A backtrace can follow the line that names the cause.
    causes = [line for line in lines if re.search("error|assert", line, re.IGNORECASE)]
    ending = " / ".join((causes or lines)[-MESSAGE_LINES:])
    raise BenchError(f"{Path(words[0]).name} ended with status {result.returncode}: {ending}")


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    """Has `write` make a file or folder unless it exists. Half of one never gets the name."""
    if not path.exists():
        note(f"writing {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix="partial-", dir=path.parent))
        try:
            write(scratch / path.name)
            (scratch / path.name).rename(path)
        finally:
            shutil.rmtree(scratch)
    return path


def digest(key: object) -> str:
    """A short name for a cached file that depends on `key`."""
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]


def package_version(python: Path, package: str) -> str:
    script = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    return run(python, "-c", script, package).strip()


def stored_bytes(path: Path) -> int:
    """The size of a file, or of all the files in a folder."""
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
