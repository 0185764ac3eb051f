#!/usr/bin/env python3
"""Times thinbit against other CPU runtimes in alternating runs. See README.md beside this file."""

import argparse
import shlex
import sys
from pathlib import Path

from comparison import Comparison
from llama_peers import IkLlamaCpp, LlamaCpp, LlamaFamily
from models import open_model
from peer import HEAD_TYPES, PRECISIONS, SHARED_FILES, USUAL_PRECISIONS, Job, Peer
from programs import BUILT_THINBIT, existing, new_file, note
from python_peers import OnnxRuntime, OpenVino
from report import Report, cpu_name
from thinbit_program import Thinbit

PEERS = (IkLlamaCpp, LlamaCpp, OpenVino, OnnxRuntime)
FILE_TYPES = sorted(
    {kind for peer in PEERS for kind in (*peer.int8_types, *peer.int4_types, *peer.ternary_types)}
)


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="a config file, checkpoint folder or model id")
    add("--work", type=Path, required=True, help="keeps converted files and trials for reuse")
    add("--thinbit", type=Path, default=BUILT_THINBIT)
    add("--isa", help="passed to thinbit")
    add("--options", type=shlex.split, default=[], help="passed to thinbit, as in a shell")
    add("--output", type=new_file, metavar="FILE.json", help="also write every run's figures")

    add = parser.add_argument_group("peers (those that are given take part)").add_argument
    folder = "the folder with its llama-bench and llama-quantize"
    add("--ik", dest=IkLlamaCpp.name, type=existing, metavar="FOLDER", help=folder)
    add("--llama", dest=LlamaCpp.name, type=existing, metavar="FOLDER", help=folder)
    add("--openvino", type=existing, metavar="PYTHON", help="has openvino-genai, optimum-intel")
    add("--onnxruntime", type=existing, metavar="PYTHON", help="has onnxruntime-genai")
    add("--types", nargs="+", choices=FILE_TYPES, default=[], help="narrows the types to try")
    add("--head-type", choices=HEAD_TYPES, default="q6_K", help="of the peers below int8 (q6_K)")

    add = parser.add_argument_group("runs").add_argument
    add("--precision", nargs="+", choices=PRECISIONS + SHARED_FILES, default=USUAL_PRECISIONS)
    add("--threads", type=int, default=2, help="(2)")
    add("--prompt", type=int, default=512, help="tokens to prefill; 0 skips the phase (512)")
    add("--generate", type=int, default=64, help="tokens to generate; 0 skips the phase (64)")
    add("--rounds", type=int, default=5, help="pairs of runs for each peer (5)")
    add("--leaders", type=int, default=len(PEERS), help="peers that go on after round one (all)")
    add("--short-warm-up", action="store_true", help="warm peers up on a few tokens only")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--prepare", action="store_true", help="only convert; times nothing")
    add("--tune", action="store_true", help="only run the pre-trials")

    options = parser.parse_args(words)
    options.options += ["--isa", options.isa] if options.isa else []
    if not any(vars(options)[peer.name] for peer in PEERS):
        parser.error("give at least one of --ik, --llama, --openvino and --onnxruntime")
    has_quantizer = vars(options)[IkLlamaCpp.name] or vars(options)[LlamaCpp.name]
    if set(options.precision) & set(SHARED_FILES) and not has_quantizer:
        parser.error("a GGUF type as the precision needs --llama or --ik")
    if min(options.threads, options.rounds, options.leaders) < 1:
        parser.error("--threads, --rounds and --leaders must be at least 1")
    if min(options.prompt, options.generate) < 0 or options.prompt + options.generate == 0:
        parser.error("--prompt and --generate cannot be negative, nor both 0")
    return options


def compare(options: argparse.Namespace, report: Report) -> None:
    paths = vars(options)
    peers: list[Peer] = [
        peer(paths[peer.name], options.head_type) for peer in PEERS if paths[peer.name]
    ]
    # llama.cpp's own files, if it takes part.
    quantizer = next((peer for peer in reversed(peers) if isinstance(peer, LlamaFamily)), None)
    thinbit = Thinbit(options.thinbit.absolute(), options.options, quantizer)
    for model in [open_model(source, options.work.absolute()) for source in options.models]:
        for precision in options.precision:
            note(f"{model.name} at {precision}")
            thinbit.source(model, precision)
            comparison = Comparison(model, precision, peers, options.types, report)
            if options.prepare:
                comparison.prepare()
            elif options.tune:
                comparison.tune()
            else:
                comparison.time(thinbit, options.rounds, options.leaders)
                if options.output:
                    options.output.write_text(report.json())


def main(words: list[str] | None = None) -> int:
    options = parse(words)
    job = Job(options.threads, options.prompt, options.generate, not options.short_warm_up)
    report = Report(cpu_name(), shlex.join(options.options), options.head_type, job)
    return report.print_after(lambda: compare(options, report))


if __name__ == "__main__":
    sys.exit(main())
