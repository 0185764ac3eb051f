"""The .thinbit file."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import xxhash
from checkpoints import ARCHITECTURES, random_ids
from safetensors import safe_open
from talker import write_talker

MIXED = ["--prefill", "int8", "--decode", "int4"]


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    return write_talker(tmp_path_factory.mktemp("talker"), "lfm2")


@pytest.fixture
def compiled(thinbit, talker, tmp_path):
    thinbit.json("compile", talker, *MIXED, "-o", tmp_path / "mon modèle.thinbit")
    return tmp_path / "mon modèle.thinbit"


def checksum(data):
    """As docs/file-format.md defines it."""
    pieces = [data[first : min(first + 2**20, len(data))] for first in range(0, len(data), 2**20)]
    hashes = b"".join(struct.pack("<Q", xxhash.xxh3_64_intdigest(piece)) for piece in pieces)
    return struct.pack("<Q", xxhash.xxh3_64_intdigest(hashes))


def replace_bytes(path, old, new):
    data = path.read_bytes()[:-8]
    assert old in data
    assert len(old) == len(new)
    data = data.replace(old, new, 1)
    path.write_bytes(data + checksum(data))


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_file_runs_as_its_model_does_on_every_cpu(thinbit, small_model, isas, tmp_path, kind):
    path, ids = tmp_path / "model.thinbit", random_ids(100)
    report = thinbit.json("compile", small_model(kind), *MIXED, "-o", path)
    assert report["file_bytes"] == path.stat().st_size
    for isa in isas:
        expected = thinbit.logits(small_model(kind), ids, *MIXED, "--isa", isa)
        assert np.array_equal(thinbit.logits(path, ids, "--isa", isa), expected)
    expected = thinbit.json("inspect", small_model(kind), *MIXED, "--graph")
    sizes = {key: report[key] for key in ["file_bytes", "bits_per_weight"]}
    assert thinbit.json("inspect", path, "--graph") == expected | sizes


def test_it_needs_neither_its_source_nor_a_cache(thinbit, talker, tmp_path):
    source, path = shutil.copytree(talker, tmp_path / "source"), tmp_path / "model.thinbit"
    thinbit.json("compile", source, *MIXED, "--context", 99, "-o", path)
    shutil.rmtree(source)
    question = ["Hello", "--max-tokens", 30, "--temperature", 1, "--seed", 1]
    answer = thinbit.json("run", path, *question, env={"THINBIT_CACHE": str(tmp_path / "cache")})
    assert answer["token_ids"] == thinbit.json("run", talker, *question, *MIXED)["token_ids"]
    assert not (tmp_path / "cache").exists()
    text = ["--text", "é</s>"]
    assert thinbit.json("tokenize", path, *text) == thinbit.json("tokenize", talker, *text)
    assert thinbit.json("inspect", path)["context"] == 99


def test_the_same_input_gives_the_same_bytes(thinbit, talker, compiled, isas, tmp_path):
    moved, again = shutil.copytree(talker, tmp_path / "moved"), tmp_path / "again.thinbit"
    for threads, isa in enumerate(isas, 1):
        thinbit.json("compile", moved, *MIXED, "--threads", threads, "--isa", isa, "-o", again)
        assert again.read_bytes() == compiled.read_bytes()
    thinbit.json("compile", compiled, "-o", again)
    assert again.read_bytes() == compiled.read_bytes()


def test_another_plan_starts_from_the_weights_that_fit_it_best(thinbit, talker, compiled):
    ids = random_ids(50) % 258
    for precision in ["int8", "int4"]:
        options = ["--rule", f"layers={precision}"]
        expected = thinbit.logits(talker, ids, *MIXED, *options)
        assert np.array_equal(thinbit.logits(compiled, ids, *options), expected)


def test_safetensors_reads_it(compiled):
    with safe_open(compiled, "numpy") as file:
        assert file.metadata() == {"thinbit.version": "1"}
        assert json.loads(file.get_tensor("model").tobytes())["architecture"] == "lfm2"
        assert file.get_tensor("checksum").tobytes() == checksum(compiled.read_bytes()[:-8])


def test_any_damage_is_found(thinbit, compiled):
    data = compiled.read_bytes()
    for place in np.random.default_rng(0).integers(len(data), size=20):
        compiled.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        assert compiled.name in thinbit.error("inspect", compiled)
        compiled.write_bytes(data[:place])
        assert compiled.name in thinbit.error("inspect", compiled)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"thinbit.version":"1"', b'"thinbit.version":"7"', "version 7"),
        (b'"op":"CausalConv"', b'"op":"CausalCone"', "CausalCone"),
        (b'"label":"logits"', b'"label":"digits"', "to logits"),
        (b'"columns":72,"formats"', b'"columns":99,"formats"', ".thinbit, node"),
        (b'"inputs":[1,2]', b'"inputs":[1,9]', "inputs"),
    ],
)
def test_a_file_that_it_cannot_understand_is_refused(thinbit, compiled, old, new, cause):
    replace_bytes(compiled, old, new)
    assert cause in thinbit.error("inspect", compiled)


def test_a_failed_compile_leaves_the_old_file(thinbit, talker, compiled):
    before = compiled.read_bytes()
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "sh"]
    assert "too large" in thinbit.error("compile", talker, "-o", compiled, prefix=limited)
    assert compiled.read_bytes() == before
    assert list(compiled.parent.iterdir()) == [compiled]
    weights = talker / "model.safetensors"
    assert "the model itself" in thinbit.error("compile", talker, "-o", weights)


def test_a_damaged_entry_of_the_cache_is_built_again(thinbit, talker, tmp_path):
    ids, env = random_ids(20) % 258, {"THINBIT_CACHE": str(tmp_path)}
    expected = thinbit.logits(talker, ids, env=env)
    [entry] = tmp_path.glob("*.safetensors")
    data = entry.read_bytes()
    entry.write_bytes(data[:-5000] + bytes(4000) + data[-1000:])
    assert np.array_equal(thinbit.logits(talker, ids, env=env), expected)
    assert entry.read_bytes() == data


# Each file has the format version that starts its name. Neither it nor its figure may change.
@pytest.mark.parametrize(
    ("name", "perplexity"), [("1-lfm2", 456.2540), ("1-gemma3_text", 365.7552)]
)
def test_a_released_file_opens_whole(thinbit, name, perplexity):
    path = Path(__file__).with_name("released") / f"{name}.thinbit"
    arguments = ["eval", path, "--text", Path(__file__).with_name("prose.txt"), "--chunks", 1]
    exact = thinbit.json(*arguments, "--precision", "f32")["perplexity"]
    assert exact == pytest.approx(perplexity, 1e-5)
    assert thinbit.json(*arguments)["perplexity"] == pytest.approx(perplexity, 0.01)
    assert thinbit.json("run", path, "Hi", "--max-tokens", 1)["prompt_tokens"] == len("_u:Hi_a:")
