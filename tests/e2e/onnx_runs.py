"""Writes small ONNX models, and runs them in thinbit and in ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def node(op, inputs, outputs="y", **attributes):
    """The names are separated by spaces, and _ is an input that is left out."""
    names = ["" if name == "_" else name for name in inputs.split()]
    return helper.make_node(op, names, outputs.split(), **attributes)


def write_graph(path, nodes, inputs, constants=None, opset=17, outputs="y"):
    """An input is an example array, or a pair of a type and a shape that may have names."""

    def declared(name, value):
        dtype, shape = value if isinstance(value, tuple) else (value.dtype, value.shape)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [declared(*entry) for entry in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


def try_infer(thinbit, model, inputs, *options):
    """The outputs by name, or the message of a clean failure."""
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for index, (name, array) in enumerate(inputs.items()):
            np.save(f"{folder}/{index}.npy", array)
            files += ["--input", f"{name}={folder}/{index}.npy"]
        result = thinbit.run("infer", model, *files, "--output", f"{folder}/out", *options)
        assert result.returncode in (0, 1), result.stderr
        if result.returncode == 1:
            return result.stderr
        return {path.stem: np.load(path) for path in Path(folder, "out").iterdir()}


def infer(thinbit, model, inputs, *options):
    outputs = try_infer(thinbit, model, inputs, *options)
    assert isinstance(outputs, dict), outputs
    return outputs


def reference(model, inputs):
    """Without ONNX Runtime's own fusions, so that each op means what the standard says."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(model), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def relative_error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
