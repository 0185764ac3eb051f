"""Fixtures for the tests that drive the built program as a user does."""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# huggingface_hub hands this to poll(), which overflows at 2^31 milliseconds.
if timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), 2_000_000))


class Program:
    """The thinbit program, with a private cache of compiled models."""

    def __init__(self, cache):
        self.path = os.environ.get("THINBIT_PROGRAM", str(ROOT / "build" / "thinbit"))
        self.env = {**os.environ, "THINBIT_CACHE": str(cache)}

    def run(self, *arguments, env=None, stdin="", prefix=()):
        return subprocess.run(
            [*prefix, self.path, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env={**self.env, **(env or {})},
            timeout=600,
            check=False,
        )

    def json(self, *arguments, **options):
        """Runs a verb that must succeed, and returns what it prints with --json."""
        result = self.run(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments, status=1, **options):
        """Runs a verb that must fail, and returns its message."""
        result = self.run(*arguments, **options)
        assert result.returncode == status, result.stderr
        return result.stderr

    def logits(self, model, ids, *arguments, **options):
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/ids.npy", ids)
            files = ["--input", f"input_ids={folder}/ids.npy", "--output", folder]
            self.json("infer", model, *files, *arguments, **options)
            return np.load(f"{folder}/logits.npy")


@pytest.fixture(scope="session")
def thinbit(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def read_tensors(thinbit, tmp_path):
    """Gives a model's tensors as thinbit imports them, by the names that transformers has."""
    from safetensors.numpy import load_file

    def read(model, names, packed=False):
        program, copy = Path(thinbit.path).with_name("copy_as_floats"), tmp_path / "copy"
        subprocess.run([program, model, copy, *["--packed"] * packed, *names], check=True)
        return load_file(copy)

    return read


@pytest.fixture(scope="session")
def real_model():
    """The folder of a small trained chat model."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(REAL_MODEL, allow_patterns=["*.json", "model.safetensors"]))


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """Gives the folder of a random checkpoint of an architecture. Tests must not change it."""
    from checkpoints import write_checkpoint

    return functools.cache(lambda kind: write_checkpoint(tmp_path_factory.mktemp(kind), kind))


@pytest.fixture(scope="session")
def isas():
    """The values of --isa that this CPU can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    needs = {"avx2": "avx2", "avx512": "avx512_vnni", "neon": "asimddp"}
    return ["portable", *(isa for isa, flag in needs.items() if flag in flags)]
