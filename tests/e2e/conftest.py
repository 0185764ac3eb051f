"""Fixtures for the tests that drive the built program as a user does."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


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


@pytest.fixture(scope="session")
def thinbit(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_model():
    """The folder of a small trained chat model."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(REAL_MODEL, allow_patterns=["*.json", "model.safetensors"]))
