"""Checks that each folder of src/ includes only itself and the layers listed before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def read_layers(root: Path) -> list[str]:
    listing = re.search(r"thinbit_add_layers\(([^)]*)\)", (root / "CMakeLists.txt").read_text())
    if listing is None:
        sys.exit("CMakeLists.txt does not call thinbit_add_layers")
    return listing[1].split()


def find_faults(root: Path) -> Iterator[str]:
    layers = read_layers(root)
    for path in sorted((root / "src").rglob("*")):
        if path.suffix not in (".h", ".cpp", ".inc"):
            continue
        name = path.relative_to(root)
        layer = name.parts[1]
        if layer not in layers:
            yield f"{name}: {layer} is not a layer in CMakeLists.txt"
            continue
        forbidden = {"..", *layers[layers.index(layer) + 1 :]}
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            include = INCLUDE.match(line)
            if include and include[1].split("/")[0] in forbidden:
                yield f"{name}:{number}: the layer {layer} may not include {include[1]}"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    if faults := list(find_faults(root)):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
