"""The pre-trial and the report, with peers whose speeds are known."""

import json
from dataclasses import replace

import pytest

from checkpoint import write_weights
from comparison import Comparison
from llama_peers import IkLlamaCpp, read_speeds
from models import Model
from peer import Job, Peer
from programs import BenchError, UnsupportedError, cached
from report import Report

JOB = Job(threads=2, prompt=512, generate=64, full_warm_up=True)


class KnownPeer(Peer):
    """Type A is best at prefill and B at generation. `wide` helps prefill only."""

    name = "known"
    int4_types = ("A", "B")
    changes = ({"wide": "1"}, {"slow": "1"})
    release = "1.0"
    runs = 0

    def version(self, sample):
        return self.release

    def convert(self, model, file_type):
        size = {"A": 3_000_000, "B": 2_000_000}[file_type]
        return cached(model.work / file_type, lambda path: path.write_bytes(bytes(size)))

    def measure(self, path, settings, job):
        self.runs += 1
        prefill, decode = {"A": (100, 10), "B": (80, 20)}[path.name]
        if "wide" in settings:
            prefill, decode = prefill * 2, decode - 1
        speeds = {"prefill": prefill, "decode": decode}
        return {phase: speeds[phase] / (2 if "slow" in settings else 1) for phase in job.phases}


class RefusingPeer(KnownPeer):
    def __init__(self, name, error):
        super().__init__("q6_K")
        self.name, self.error = name, error

    def convert(self, model, file_type):
        raise self.error


class KnownThinbit:
    def file_bytes(self, model, precision):
        return 1_000_000

    def measure(self, model, precision, job):
        return {"prefill": 300, "decode": 25}


@pytest.fixture
def comparison(tmp_path):
    write_weights({"weight": (4, 4)}, tmp_path / "model.safetensors")
    model = Model("tiny", tmp_path, tmp_path / "work")
    return Comparison(model, "int4", [KnownPeer("q6_K")], [], Report("CPU", "", "q6_K", JOB))


def test_each_phase_gets_its_own_best_file_and_settings(comparison):
    comparison.time(KnownThinbit(), rounds=3, leaders=1)
    assert comparison.report.markdown().splitlines()[-2:] == [
        "| tiny | int4 | prefill | known | `A wide=1` | 1 | 3 "
        "| 300.0 | 200.0 | 1.50 | 1.50-1.50 | 3 |",
        "| tiny | int4 | decode | known | `B` | 1 | 2 | 25.0 | 20.0 | 1.25 | 1.25-1.25 | 3 |",
    ]
    result = json.loads(comparison.report.json())
    assert result["versions"] == {"known": "1.0"}
    assert [row["ratio"] for row in result["rows"]] == [1.5, 1.25]
    assert result["rows"][1]["pairs"] == [{"ours": 25, "theirs": 20}] * 3


def test_a_trial_is_remembered_until_its_conditions_change(comparison):
    [peer] = comparison.peers
    first = comparison.tune()["known"].choices
    runs = peer.runs
    assert comparison.tune()["known"].choices == first
    assert peer.runs == runs
    peer.release = "2.0"
    comparison.tune()
    assert peer.runs == 2 * runs
    comparison.report.job = replace(JOB, threads=1)
    comparison.tune()
    assert peer.runs == 3 * runs


def test_types_can_be_narrowed(comparison):
    choices = replace(comparison, only_types=["B"]).tune()["known"].choices
    assert [str(choice) for choice in choices.values()] == ["B wide=1", "B"]


def test_preparing_converts_everything_and_times_nothing(comparison):
    comparison.prepare()
    assert sorted(path.name for path in comparison.model.work.iterdir()) == ["A", "B"]
    assert comparison.peers[0].runs == 0


def test_absent_peers_are_reported_and_the_others_are_timed(comparison):
    old = RefusingPeer("old", UnsupportedError("unknown architecture"))
    broken = RefusingPeer("broken", BenchError("out of memory"))
    replace(comparison, peers=[old, broken, *comparison.peers]).time(KnownThinbit(), 1, 1)
    assert comparison.report.markdown().splitlines()[-2:] == [
        "- old does not support tiny at int4: unknown architecture",
        "- broken failed on tiny at int4: out of memory",
    ]
    assert {row.peer for row in comparison.report.rows} == {"known"}


def test_a_peer_without_ternary_types_is_listed(comparison):
    assert replace(comparison, precision="ternary").tune() == {}
    assert [absence.unsupported for absence in comparison.report.absences] == [True]


@pytest.mark.parametrize(("width", "count"), [(512, 4), (576, 2)])
def test_only_types_that_fit_the_width_are_tried(tmp_path, width, count):
    write_weights({"up": (4, width), "down": (4, 1536)}, tmp_path / "model.safetensors")
    kinds = IkLlamaCpp(tmp_path, "q6_K").file_types(Model("tiny", tmp_path, tmp_path), "int4")
    assert kinds == ["Q4_0", "IQ4_NL", "IQ4_XS", "Q4_K_S"][:count]


def test_llama_benchs_warm_ups_are_left_out():
    tests = [
        {"n_prompt": 8, "n_gen": 0, "samples_ts": [1]},
        {"n_prompt": 512, "n_gen": 0, "samples_ts": [2, 3]},
        {"n_prompt": 0, "n_gen": 64, "samples_ts": [4]},
    ]
    assert read_speeds(tests, JOB) == {"prefill": 3, "decode": 4}
    assert read_speeds(tests, JOB.only(["decode"])) == {"decode": 4}
