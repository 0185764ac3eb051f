"""Tuning changes who computes what, and never a result."""

import configparser
from pathlib import Path

import numpy as np
import pytest
from conftest import Program

IDS = np.arange(40)[None] * 7 % 100
KCFG = """[qgemm_lut_t1_int8_m6400_k8640_n1_b2]
bm = 640
simd_n_in = 16
simd_n_out = 8
kfactor = 8
group_size = 128
"""
TERNARY = ["--precision", "ternary", "--threads", 2]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, small_model):
    """A program with its own cache, the report of its tuning, and the logits from before."""
    program = Program(tmp_path_factory.mktemp("tuned"))
    before = program.logits(small_model("llama"), IDS, *TERNARY)
    kcfg = tmp_path_factory.mktemp("hints") / "kcfg.ini"
    kcfg.write_text("\ufeff" + KCFG, newline="\r\n")
    report = program.json("tune", small_model("llama"), *TERNARY, "--kcfg", kcfg)
    return program, report, before, Path(report["path"]).read_text()


def test_tune_writes_an_entry_for_each_shape(tuned, small_model):
    program, report, before, text = tuned
    ini = configparser.ConfigParser()
    ini.read_string(text)
    assert set(ini.sections()) == {"thinbit", *(entry["shape"] for entry in report["shapes"])}
    tried = {"ternary" in entry["shape"]: entry["tiles_tried"] for entry in report["shapes"]}
    assert tried == {True: 5, False: 0}
    Path(report["path"]).write_text(text)
    np.testing.assert_array_equal(program.logits(small_model("llama"), IDS, *TERNARY), before)


@pytest.mark.parametrize("lookup_rows", [0, 1000])
def test_no_method_changes_a_result_or_a_file(tuned, small_model, tmp_path, lookup_rows):
    program, report, before, text = tuned
    files = [tmp_path / "plain.thinbit", tmp_path / "tuned.thinbit"]
    Path(report["path"]).unlink()
    program.json("compile", small_model("llama"), *TERNARY, "-o", files[0])
    ini = configparser.ConfigParser()
    ini.read_string(text)
    for entry in report["shapes"]:
        choices = {"tile_channels": 200, "kfactor": 8, "lookup_rows": lookup_rows, "task_bytes": 1}
        ini[entry["shape"]].update({key: str(value) for key, value in choices.items()})
    with Path(report["path"]).open("w") as file:
        ini.write(file)
    program.json("compile", small_model("llama"), *TERNARY, "-o", files[1])
    assert files[0].read_bytes() == files[1].read_bytes()
    assert "planes" in program.run("inspect", files[1], "--threads", 2).stdout
    size = program.json("inspect", files[1], "--threads", 2)["file_bytes"]
    assert size == files[1].stat().st_size
    np.testing.assert_array_equal(program.logits(files[1], IDS, "--threads", 2), before)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace("cpu = ", "cpu = other "), "another CPU"),
        (lambda text: text.replace("version = 1", "version = 2"), "version"),
        (lambda text: text[: text.rindex("[")], "as many shapes"),
        (lambda text: text.replace("task_bytes = ", "task_bytes = -"), "task_bytes"),
        (lambda text: text + "\0\0", "not UTF-8 text"),
        (lambda text: text + "words\n", "line"),
        (lambda _: KCFG, "no [thinbit] section"),
        (lambda _: "", "no [thinbit] section"),
    ],
)
def test_a_damaged_or_foreign_file_is_ignored_with_a_note(tuned, small_model, damage, cause):
    program, report, _, text = tuned
    Path(report["path"]).write_text(damage(text))
    result = program.run("inspect", small_model("llama"), *TERNARY)
    assert result.returncode == 0
    assert "note: ignoring the tuning file" in result.stderr
    assert cause in result.stderr


def test_one_bit_runs_alike_with_and_without_a_cache(thinbit, small_model, isas, tmp_path):
    file = tmp_path / "model.thinbit"
    thinbit.json("compile", small_model("llama"), "--precision", "int1", "-o", file)
    no_cache = {"THINBIT_CACHE": str(file / "cache")}
    assert "planes" not in thinbit.run("inspect", file, env=no_cache).stdout
    for isa in isas:
        formats = thinbit.run("inspect", file, "--isa", isa).stdout
        assert ("planes" in formats) == (isa != "portable")
        np.testing.assert_array_equal(
            thinbit.logits(file, IDS, "--isa", isa, "--chunk", 33),
            thinbit.logits(file, IDS, "--isa", isa, env=no_cache),
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[other]\nbm = 1\n", "no [qgemm_lut_...] section"),
        (KCFG.replace("640\n", "many\n"), "bm must be a whole number"),
        (KCFG.replace("_b2", "_b9"), "_b1 to _b4"),
        (KCFG.replace("kfactor = 8\n", ""), "has no kfactor"),
    ],
)
def test_a_bad_kcfg_is_refused(thinbit, tmp_path, text, cause):
    (tmp_path / "kcfg.ini").write_text(text)
    assert cause in thinbit.error("tune", "--kcfg", tmp_path / "kcfg.ini")
