"""ONNX's own node tests. Each must pass, or be refused as unsupported."""

import re
import warnings
from collections import Counter

import numpy as np
import onnx
from conftest import ROOT
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_runs import try_infer


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def fits_npy(value):
    return (
        isinstance(value, np.ndarray | np.generic)
        and value.dtype.kind in "biuf"
        and value.dtype.isbuiltin == 1
    )


def raise_opset(model):
    """Some cases have the opset in which their op last changed, which may be before 11."""
    for opset in model.opset_import:
        if opset.domain == "" and opset.version < 11:
            schemas = [onnx.defs.get_schema(node.op_type, 11) for node in model.graph.node]
            if all(schema.since_version <= opset.version for schema in schemas):
                opset.version = 11


def outcome(thinbit, case, path):
    inputs, expected = ([as_array(value) for value in values] for values in case.data_sets[0])
    graph = case.model.graph
    feed = {}
    for declared, value in zip(graph.input, inputs, strict=True):
        if fits_npy(value):
            feed[declared.name] = value
        elif isinstance(value, np.ndarray | np.generic):
            graph.initializer.append(numpy_helper.from_array(np.asarray(value), declared.name))
    raise_opset(case.model)
    onnx.save(case.model, path)
    outputs = try_infer(thinbit, path, feed, "--threads", 1)
    if isinstance(outputs, str):
        return "unsupported" if "unsupported" in outputs else outputs
    for declared, wanted in zip(graph.output, expected, strict=True):
        found = outputs[declared.name]
        if found.shape != wanted.shape or (fits_npy(wanted) and found.dtype != wanted.dtype):
            return f"{found.dtype}{found.shape} for {wanted.dtype}{wanted.shape}"
        if found.dtype.kind != "f":
            is_close = np.array_equal(found, wanted)
        else:
            # Halves are computed as floats, and so lack the roundings of the expected values.
            slack = {"float16": 2e-3, "bfloat16": 2e-2}.get(wanted.dtype.name, 1e-6)
            is_close = np.allclose(
                found, wanted.astype(found.dtype), max(case.rtol, slack), slack, equal_nan=True
            )
        if not is_close:
            return f"{declared.name} differs"
    return "passed"


def test_each_case_passes_or_is_refused(thinbit, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    outcomes = {case.name: outcome(thinbit, case, tmp_path / "model.onnx") for case in cases}
    counts = Counter(outcomes.values())
    print(f"\n{counts['passed']} passed, {counts['unsupported']} unsupported, of {len(cases)}")
    assert {
        name: why for name, why in outcomes.items() if why not in ("passed", "unsupported")
    } == {}

    page = (ROOT / "docs" / "onnx.md").read_text()
    claimed = set(re.findall(r"\b[A-Z]\w+", page[page.index("## Ops") :].split("\n\n")[1]))
    passed = {
        n.op_type
        for case in cases
        if outcomes[case.name] == "passed"
        for n in case.model.graph.node
    }
    assert claimed == passed
    assert f"{counts['passed']:,} pass" in page
