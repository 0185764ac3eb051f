"""One ONNX model: each runtime's quality at int8, and its speed in alternating runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from alternation import Runner, alternate, closest_peers
from graph_inputs import Graph
from graph_peers import GraphPeer
from graph_report import GraphReport, Quality
from graph_samples import Data
from graph_thinbit import ThinbitGraphs
from peer import Choice, Speeds
from programs import BenchError, note, stored_bytes
from report import Row
from trial import Attempt, describe, fastest, remembered


def phase_name(batch: int) -> str:
    return f"batch {batch}"


def runner(label: str, batch: int, latency_ms: Callable[[], float]) -> Runner:
    def measure(phases: Sequence[str]) -> Speeds:
        speeds = {phase_name(batch): 1000 * batch / latency_ms()}
        note(f"  {label}: {describe(speeds)}")
        return speeds

    return measure


@dataclass(frozen=True)
class GraphComparison:
    graph: Graph
    peers: Sequence[GraphPeer]
    thinbit: ThinbitGraphs | None
    report: GraphReport

    @property
    def name(self) -> str:
        return self.graph.folder.name

    @contextmanager
    def may_fail(self, peer: GraphPeer, precision: str) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            self.report.record_absence(self.name, precision, peer.name, error)

    def add_quality(self, runtime: str, choice: str, file: Path, scores: dict[str, float]) -> None:
        calibration, test = (len(self.graph.samples(kind)) for kind in ("calibration", "test"))
        quality = Quality(self.name, runtime, choice, stored_bytes(file), calibration, test, scores)
        self.report.qualities.append(quality)

    def score(self, data: Data) -> None:
        """The first peer's f32 outputs are the reference."""
        graph, first = self.graph, self.peers[0]
        exact = first.choices(graph, "f32")[0]
        reference = first.outputs(graph, exact)
        scores = partial(data.scores, graph, reference=reference)
        self.add_quality(first.name, str(exact), graph.file, scores(reference))
        for peer in self.peers:
            for choice in peer.choices(graph, "int8"):
                with self.may_fail(peer, "int8"):
                    theirs = scores(peer.outputs(graph, choice))
                    file = peer.convert(graph, choice.file_type)
                    self.add_quality(peer.name, str(choice), file, theirs)
        if thinbit := self.thinbit:
            ours = (
                scores(thinbit.embeddings(graph)) if graph.is_encoder else thinbit.agreement(graph)
            )
            self.add_quality("thinbit", "int8", thinbit.file(graph, "int8"), ours)

    def peer_runner(self, peer: GraphPeer, choice: Choice, batch: int) -> Runner:
        latency_ms = partial(peer.latency_ms, self.graph, choice, batch)
        return runner(f"{peer.name} {choice}", batch, latency_ms)

    def best_choice(self, peer: GraphPeer, precision: str, batch: int) -> Choice:
        choices, phase = peer.choices(self.graph, precision), phase_name(batch)

        def attempt_all() -> list[Attempt]:
            return [Attempt(one, self.peer_runner(peer, one, batch)([phase])) for one in choices]

        platform = [self.report.cpu, self.report.versions[peer.name]]
        key = [platform, peer.threads, batch, [str(choice) for choice in choices]]
        return fastest(remembered(self.graph.folder, peer.name, key, attempt_all), phase)

    def time(self, precision: str, batch: int, rounds: int, leaders: int) -> None:
        """Without thinbit, only the peers' pre-trials run."""
        runners, labels, sizes = {}, {}, {}
        for peer in self.peers:
            with self.may_fail(peer, precision):
                choice = self.best_choice(peer, precision, batch)
                labels[peer.name] = str(choice)
                sizes[peer.name] = stored_bytes(peer.convert(self.graph, choice.file_type))
                runners[peer.name] = self.peer_runner(peer, choice, batch)
        if not self.thinbit:
            return
        file, phase = self.thinbit.file(self.graph, precision), phase_name(batch)
        latency_ms = partial(self.thinbit.latency_ms, file, self.graph.timed_inputs(batch))
        pairs = alternate(runner("thinbit", batch, latency_ms), runners, [phase], rounds, leaders)
        for name in closest_peers(pairs, phase, len(pairs)):
            case = (self.name, precision, phase, name, labels[name])
            self.report.rows.append(Row(*case, stored_bytes(file), sizes[name], pairs[name][phase]))
