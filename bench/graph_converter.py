"""Writes a peer's file for an ONNX model, in the interpreter that has the peer.

Usage: graph_converter.py PEER MODEL_FOLDER FILE_TYPE OUTPUT.
"""

import sys
from pathlib import Path
from typing import Any

from graph_inputs import Graph, Inputs

PER_CHANNEL_OPSET = 13
PROJECTIONS = ["MatMul", "Attention"]


def calibration_inputs(graph: Graph) -> list[Inputs]:
    return [graph.inputs(sample) for sample in graph.samples("calibration")]


def write_openvino(graph: Graph, file_type: str, folder: Path) -> None:
    import nncf
    import openvino

    samples = calibration_inputs(graph)
    model = nncf.quantize(
        openvino.Core().read_model(graph.file),
        nncf.Dataset(samples),
        subset_size=len(samples),
        preset=nncf.QuantizationPreset.MIXED if file_type == "mixed" else None,
        model_type=nncf.ModelType.TRANSFORMER if file_type == "transformer" else None,
    )
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


class Reader:
    """ONNX Runtime's CalibrationDataReader."""

    def __init__(self, samples: list[Inputs]) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def set_range(self, start_index: int, end_index: int) -> None:
        self.remaining = iter(self.samples[start_index:end_index])

    def get_next(self) -> Inputs | None:
        return next(self.remaining, None)


def divide_attention_scores(model: Any) -> None:
    """The optimizer only recognizes attention whose scores are scaled by a Div, not a Mul."""
    from onnx import numpy_helper

    producers = {node.output[0]: node for node in model.graph.node}
    for node in model.graph.node:
        parents = [producers[name] for name in node.input if name in producers]
        if node.op_type == "Mul" and [one.op_type for one in parents] == ["MatMul", "Constant"]:
            scale = parents[1].attribute[0].t
            scale.CopyFrom(numpy_helper.from_array(1 / numpy_helper.to_array(scale)))
            node.op_type = "Div"


def write_fused(graph: Graph, path: Path, separate_projections: bool) -> None:
    import onnx
    from onnxruntime.transformers import fusion_options, optimizer

    model = onnx.load(graph.file)
    divide_attention_scores(model)
    kind = graph.config["model_type"]
    options = fusion_options.FusionOptions(kind)
    options.use_multi_head_attention = separate_projections
    sizes = graph.config["num_attention_heads"], graph.config["hidden_size"]
    fused = optimizer.optimize_model(model, kind, *sizes, options, opt_level=0)
    # The quantizers skip tensors of unknown type, and inference stops at a fused operator.
    inputs = {node.input[0] for node in fused.nodes() if node.op_type in PROJECTIONS}
    outputs = {node.output[0] for node in fused.nodes() if node.op_type in PROJECTIONS}
    del fused.model.graph.value_info[:]
    fused.model.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        for name in sorted(inputs | outputs)
    )
    fused.save_model_to_file(str(path))


def quantize_static(graph: Graph, path: Path, method: str) -> None:
    import onnx
    from onnxruntime import quantization

    # After fusing, as the optimizer does not recognize a converted Softmax.
    model = onnx.load(path)
    if model.opset_import[0].version < PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    # Without a stride it holds every activation of every sample.
    extra = {"CalibStridedMinMax": 1, "OpTypesToExcludeOutputQuantization": PROJECTIONS}
    quantization.quantize_static(
        *(model, path, Reader(calibration_inputs(graph))),
        op_types_to_quantize=["MatMul"] if graph.is_transformer else None,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod[method],
        extra_options=extra,
    )


def write_onnxruntime(graph: Graph, file_type: str, path: Path) -> None:
    import onnx
    from onnxruntime import quantization

    if graph.is_transformer:
        # A QDQ file cannot quantize the projections inside an Attention node.
        write_fused(graph, path, separate_projections=file_type == "static")
    else:
        quantization.quant_pre_process(graph.file, path, skip_symbolic_shape=True)
    if file_type == "dynamic":
        # It rewrites a Gemm as a MatMul, whose result then has no type.
        extra = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantization.quantize_dynamic(
            path, path, PROJECTIONS, per_channel=True, extra_options=extra
        )
    elif file_type != "fused":
        quantize_static(graph, path, "Percentile" if file_type == "percentile" else "MinMax")


def main() -> None:
    peer, folder, file_type, output = sys.argv[1:]
    write = {"openvino": write_openvino, "onnxruntime": write_onnxruntime}[peer]
    write(Graph(Path(folder)), file_type, Path(output))


if __name__ == "__main__":
    main()
