import random

import pytest

from alternation import Pair, alternate, median_ratio

PHASES = ["prefill", "decode"]


class Machine:
    """Logs the runs, and can change its speed between them."""

    def __init__(self, factor=lambda run: 1):
        self.log = []
        self.factor = factor

    def program(self, name, prefill, decode):
        def run(phases):
            factor = self.factor(len(self.log))
            self.log.append((name, list(phases)))
            speeds = {"prefill": prefill, "decode": decode}
            return {phase: speeds[phase] * factor for phase in phases}

        return run


def test_ratio_is_the_median_of_the_pairs_and_not_the_ratio_of_medians():
    assert median_ratio([Pair(10, 5), Pair(20, 40), Pair(30, 10)]) == 2
    assert median_ratio([Pair(1, 1), Pair(4, 8), Pair(9, 2)]) == 1


def test_the_order_is_reversed_every_other_round():
    machine = Machine()
    peers = {name: machine.program(name, 1, 1) for name in "abc"}
    alternate(machine.program("T", 1, 1), peers, PHASES, rounds=2, leaders=3)
    assert "".join(name for name, _ in machine.log) == "aTbcT" + "bTaTc"


def test_one_change_of_the_machines_speed_does_not_move_the_ratio():
    machine = Machine(lambda run: 1.6 if run >= 5 else 1)
    peers = {"a": machine.program("a", 100, 10)}
    pairs = alternate(machine.program("T", 200, 10), peers, PHASES, rounds=5, leaders=1)
    assert median_ratio(pairs["a"]["prefill"]) == pytest.approx(2)
    assert median_ratio(pairs["a"]["decode"]) == pytest.approx(1)


def test_only_each_phases_leader_goes_on():
    machine = Machine()
    speeds = {"a": (90, 1), "b": (10, 2), "c": (20, 9)}
    peers = {name: machine.program(name, *speeds[name]) for name in speeds}
    pairs = alternate(machine.program("T", 1, 1), peers, PHASES, rounds=3, leaders=1)
    counts = {name: [len(pairs[name][phase]) for phase in PHASES] for name in peers}
    assert counts == {"a": [3, 1], "b": [1, 1], "c": [1, 3]}
    assert machine.log[-3:] == [("a", ["prefill"]), ("T", PHASES), ("c", ["decode"])]


@pytest.mark.parametrize("seed", range(20))
def test_every_pair_is_two_neighbouring_runs(seed):
    generator = random.Random(seed)
    # Each run's speed is its position in time.
    machine = Machine(lambda run: run + 1)
    peers = {str(n): machine.program(str(n), 1, 1) for n in range(generator.randint(1, 5))}
    rounds, leaders = generator.randint(1, 5), generator.randint(1, 5)
    pairs = alternate(machine.program("T", 1, 1), peers, PHASES, rounds, leaders)
    for phase in PHASES:
        assert max(len(pairs[name][phase]) for name in peers) == rounds
        assert {abs(p.ours - p.theirs) for name in peers for p in pairs[name][phase]} == {1}
