"""One model at one precision: get each peer ready, alternate the runs, and fill the report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from alternation import Runner, alternate, closest_peers
from models import Model, miniature
from peer import Choice, Peer, Speeds
from programs import BenchError, UnsupportedError, note, stored_bytes
from report import Report, Row
from thinbit_program import Thinbit
from trial import by_choice, describe, fastest, remembered_search

TRIAL_GENERATE = 32


@dataclass(frozen=True)
class Entrant:
    """A peer with its best choice for each phase, and the files of those choices."""

    peer: Peer
    choices: dict[str, Choice]
    files: dict[str, Path]  # by file type


@dataclass(frozen=True)
class Comparison:
    model: Model
    precision: str
    peers: Sequence[Peer]
    only_types: Sequence[str]
    report: Report

    def file_types(self, peer: Peer) -> Sequence[str]:
        usual = peer.file_types(self.model, self.precision)
        return [kind for kind in usual if kind in self.only_types] or usual

    def record_absence(self, peer: Peer, error: BenchError) -> None:
        self.report.record_absence(self.model.name, self.precision, peer.name, error)

    def check_support(self, peer: Peer) -> None:
        """Converts a miniature first, so that an unknown architecture is found out cheaply."""
        if not self.file_types(peer):
            raise UnsupportedError("it has no such type for these widths")
        sample = peer.convert(miniature(self.model), self.file_types(peer)[0])
        self.report.versions[peer.name] = peer.version(sample)

    def prepare(self) -> None:
        """Writes every file that a trial or a run could ask for."""
        for peer in self.peers:
            try:
                self.check_support(peer)
                for model in (miniature(self.model), self.model):
                    for file_type in self.file_types(peer):
                        peer.convert(model, file_type)
            except BenchError as error:
                self.record_absence(peer, error)

    def enter(self, peer: Peer) -> Entrant:
        self.check_support(peer)
        job = replace(self.report.job, generate=min(self.report.job.generate, TRIAL_GENERATE))
        platform = [self.report.cpu, self.report.versions[peer.name]]
        small = miniature(self.model)
        attempts = remembered_search(peer, small, self.file_types(peer), job, platform)
        choices = {phase: fastest(attempts, phase) for phase in job.phases}
        kinds = {choice.file_type for choice in choices.values()}
        return Entrant(peer, choices, {kind: peer.convert(self.model, kind) for kind in kinds})

    def tune(self) -> dict[str, Entrant]:
        entrants = {}
        for peer in self.peers:
            try:
                entrants[peer.name] = self.enter(peer)
            except BenchError as error:
                self.record_absence(peer, error)
        return entrants

    def runner(self, entrant: Entrant) -> Runner:
        def measure(phases: Sequence[str]) -> Speeds:
            speeds: Speeds = {}
            for choice, shared in by_choice({phase: entrant.choices[phase] for phase in phases}):
                path, job = entrant.files[choice.file_type], self.report.job.only(shared)
                speeds |= entrant.peer.measure(path, choice.settings, job)
            note(f"  {entrant.peer.name}: {describe(speeds)}")
            return speeds

        return measure

    def time(self, thinbit: Thinbit, rounds: int, leaders: int) -> None:
        # This also fills thinbit's cache of compiled models before anything is timed.
        our_bytes = thinbit.file_bytes(self.model, self.precision)
        entrants = self.tune()

        def ours(phases: Sequence[str]) -> Speeds:
            speeds = thinbit.measure(self.model, self.precision, self.report.job.only(phases))
            note(f"  thinbit: {describe(speeds)}")
            return speeds

        runners = {name: self.runner(entrant) for name, entrant in entrants.items()}
        pairs = alternate(ours, runners, self.report.job.phases, rounds, leaders)
        for phase in self.report.job.phases:
            for name in closest_peers(pairs, phase, len(pairs)):
                choice = entrants[name].choices[phase]
                their_bytes = stored_bytes(entrants[name].files[choice.file_type])
                labels = (self.model.name, self.precision, phase, name, str(choice))
                self.report.rows.append(Row(*labels, our_bytes, their_bytes, pairs[name][phase]))
