#!/usr/bin/env python3
"""Compares thinbit's speed and int8 quality on ONNX models. See README.md beside this file."""

import argparse
import shlex
import sys
from itertools import product
from pathlib import Path

from graph_comparison import GraphComparison
from graph_inputs import Graph
from graph_peers import GraphPeer, OnnxRuntimeGraphs, OpenVinoGraphs
from graph_report import GraphReport
from graph_samples import Data
from graph_thinbit import ThinbitGraphs
from programs import BUILT_THINBIT, existing, new_file, note, package_version
from report import cpu_name

PEERS = (OnnxRuntimeGraphs, OpenVinoGraphs)
PRECISIONS = ("int8", "f32")


def exported(text: str) -> Graph:
    return Graph(existing(f"{text}/model.onnx").parent)


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    add = parser.add_argument
    add("models", nargs="+", type=exported, metavar="FOLDER", help="from export_graphs.py")
    add("--photos", nargs=2, type=existing, metavar=("CALIBRATION", "TEST"), help="two folders")
    add("--sentences", nargs=2, type=existing, metavar=("CALIBRATION.txt", "STS.csv"))
    add("--thinbit", type=Path, default=BUILT_THINBIT)
    add("--no-thinbit", action="store_true", help="only the peers' quality and pre-trials")
    add("--options", type=shlex.split, default=[], help="passed to thinbit compile, as in a shell")
    add("--output", type=new_file, metavar="FILE.json", help="also write every run's figures")

    add = parser.add_argument_group("peers (those that are given take part)").add_argument
    add("--onnxruntime", type=existing, metavar="PYTHON", help="has onnxruntime and onnx")
    add("--openvino", type=existing, metavar="PYTHON", help="has openvino and nncf")

    add = parser.add_argument_group("runs").add_argument
    add("--only", choices=("quality", "speed"))
    add("--precision", nargs="+", choices=PRECISIONS, default=PRECISIONS, help="to time (both)")
    add("--batch", nargs="+", type=int, default=[1, 8], help="(1 8)")
    add("--threads", type=int, default=2, help="(2)")
    add("--rounds", type=int, default=5, help="pairs of runs for each peer (5)")
    add("--leaders", type=int, default=len(PEERS), help="peers that go on after round one (all)")

    options = parser.parse_args(words)
    if not any(vars(options)[peer.name] for peer in PEERS):
        parser.error("give --onnxruntime, --openvino or both")
    if min(options.threads, options.rounds, options.leaders, *options.batch) < 1:
        parser.error("--threads, --rounds, --leaders and --batch must be at least 1")
    if not options.no_thinbit and not options.thinbit.is_file():
        parser.error(f"{options.thinbit} is missing: build it, or give --thinbit or --no-thinbit")
    return options


def compare(options: argparse.Namespace, report: GraphReport) -> None:
    paths = vars(options)
    peers: list[GraphPeer] = [
        peer(paths[peer.name], options.threads) for peer in PEERS if paths[peer.name]
    ]
    report.versions = {peer.name: package_version(peer.python, peer.name) for peer in peers}
    thinbit = ThinbitGraphs(options.thinbit.absolute(), options.options, options.threads)
    data = Data(options.photos, options.sentences)
    for graph in options.models:
        data.assign(graph)
    for graph in options.models:
        comparison = GraphComparison(graph, peers, None if options.no_thinbit else thinbit, report)
        if options.only != "speed":
            comparison.score(data)
        if options.only != "quality":
            for precision, batch in product(options.precision, options.batch):
                note(f"{comparison.name} at {precision}")
                comparison.time(precision, batch, options.rounds, options.leaders)
        if options.output:
            options.output.write_text(report.json())


def main(words: list[str] | None = None) -> int:
    options = parse(words)
    report = GraphReport(cpu_name(), shlex.join(options.options), options.threads)
    return report.print_after(lambda: compare(options, report))


if __name__ == "__main__":
    sys.exit(main())
