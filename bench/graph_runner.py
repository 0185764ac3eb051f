"""Runs a peer's file for an ONNX model, in the interpreter that has the peer.

Usage: graph_runner.py PEER MODEL_FOLDER FILE SETTINGS_JSON THREADS, and then
  time BATCH      prints the median milliseconds of a run, or
  infer FILE.npy  writes a row for each test sample.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from graph_inputs import Array, Graph, Inputs, summarize
from peer import Settings

Infer = Callable[[Inputs], Any]  # gives the first output
# A model is compiled for these shapes alone. The inputs that are not named stay dynamic.
Shapes = dict[str, tuple[int, ...]]

WARM_UP_RUNS, WARM_UP_SECONDS = 2, 0.2
TIMED_RUNS, TIMED_SECONDS = 3, 1.0


def load_openvino(path: Path, settings: Settings, threads: int, shapes: Shapes) -> Infer:
    import openvino

    core = openvino.Core()
    model = core.read_model(path / "model.xml" if path.is_dir() else path)
    if shapes:
        model.reshape({name: list(shape) for name, shape in shapes.items()})
    options = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, **settings}
    # The latency hint alone leaves out a core's second thread.
    options["ENABLE_HYPER_THREADING"] = True
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def load_onnxruntime(path: Path, settings: Settings, threads: int, shapes: Shapes) -> Infer:
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    for key, value in settings.items():
        options.add_session_config_entry(key, value)
    for entry in onnx.load(path).graph.input:
        axes = entry.type.tensor_type.shape.dim
        for axis, size in zip(axes, shapes.get(entry.name, ()), strict=False):
            if axis.dim_param:
                options.add_free_dimension_override_by_name(axis.dim_param, size)
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


def time_runs(infer: Infer, inputs: Inputs, runs: int, seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < runs:
        infer(inputs)
        times.append(time.perf_counter() - start)
    return times


def latency_ms(infer: Infer, inputs: Inputs) -> float:
    time_runs(infer, inputs, WARM_UP_RUNS, WARM_UP_SECONDS)
    return 1000 * median(time_runs(infer, inputs, TIMED_RUNS, TIMED_SECONDS))


def infer_test_samples(infer: Infer, graph: Graph) -> Array:
    """One at a time: in a batch, dynamic quantization would share a scale among them."""
    # Copied, as the next run may overwrite an output.
    rows = [summarize(np.array(infer(graph.inputs(one)))) for one in graph.samples("test")]
    return np.concatenate(rows)


def main() -> None:
    peer, folder, path, settings, threads, verb, argument = sys.argv[1:]
    graph = Graph(Path(folder))
    inputs = graph.timed_inputs(int(argument)) if verb == "time" else {}
    shapes = {name: array.shape for name, array in inputs.items()}
    load = {"openvino": load_openvino, "onnxruntime": load_onnxruntime}[peer]
    infer = load(Path(path), json.loads(settings), int(threads), shapes)
    if verb == "time":
        print(latency_ms(infer, inputs))
    else:
        np.save(argument, infer_test_samples(infer, graph))


if __name__ == "__main__":
    main()
