"""The lint's check of the order of the layers."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_layers.py"


def test_only_includes_of_later_layers_are_reported(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("thinbit_add_layers(low\n  high)")
    for folder in ("low", "high", "stray"):
        (tmp_path / "src" / folder).mkdir(parents=True)
        (tmp_path / "src" / folder / "a.h").write_text('#include "low/b.h"\n#include "high/b.h"\n')
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "src/low/a.h:2: the layer low may not include high/b.h",
        "src/stray/a.h: stray is not a layer in CMakeLists.txt",
    ]
