"""Alternating runs. A machine's speed drifts, so only neighbouring runs are compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from peer import Speeds

# Times the given phases once.
Runner = Callable[[Sequence[str]], Speeds]


@dataclass(frozen=True)
class Pair:
    ours: float
    theirs: float


Pairs = dict[str, dict[str, list[Pair]]]  # by peer, then by phase


def median_ratio(pairs: Sequence[Pair]) -> float:
    return median(pair.ours / pair.theirs for pair in pairs)


def closest_peers(pairs: Pairs, phase: str, count: int) -> list[str]:
    """The peers that do best against thinbit in a phase."""
    return sorted(pairs, key=lambda peer: median_ratio(pairs[peer][phase]))[:count]


def alternate(
    ours: Runner, peers: Mapping[str, Runner], phases: Sequence[str], rounds: int, leaders: int
) -> Pairs:
    """Each run of ours stands between two peers' runs and is paired with both.

    The order is reversed every other round, so that neither side is always first. After the first
    round, only each phase's `leaders` fastest peers go on.
    """
    pairs: Pairs = {peer: {phase: [] for phase in phases} for peer in peers}
    wanted = {peer: list(phases) for peer in peers}
    for number in range(rounds):
        names = [peer for peer in peers if wanted[peer]]
        for start in range(0, len(names), 2):
            first, *rest = neighbours = names[start : start + 2]
            needed = [phase for phase in phases if any(phase in wanted[n] for n in neighbours)]
            order = [first, None, *rest][:: -1 if number % 2 else 1]
            speeds = {
                name: ours(needed) if name is None else peers[name](wanted[name]) for name in order
            }
            for peer in neighbours:
                for phase in wanted[peer]:
                    pairs[peer][phase].append(Pair(speeds[None][phase], speeds[peer][phase]))
        if number == 0:
            kept = {phase: closest_peers(pairs, phase, leaders) for phase in phases}
            wanted = {peer: [phase for phase in phases if peer in kept[phase]] for peer in peers}
    return pairs
