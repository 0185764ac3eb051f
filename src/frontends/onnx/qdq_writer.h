// Writes an ONNX model again, with QuantizeLinear and DequantizeLinear around its quantized layers.
#pragma once

#include "frontends/onnx/onnx_model.h"
#include "tensor/grid.h"

namespace thinbit {

struct ExportedLayer {
  // [channels, inputs], where a convolution's inputs are its taps, each with all its channels. On a
  // grid, they multiply each byte less its zero point. Empty for a depthwise layer.
  std::vector<float> weights;
  bool rounds_weights = false;
  std::vector<float> steps = {};  // By channel, if its weights are whole multiples of one.
  std::shared_ptr<const Grid> grid = nullptr;
  std::vector<float> bias_shift = {};
};

// The layers go by the names of their nodes' outputs. Throws if the result would pass 2 GiB.
std::string write_qdq(const OnnxModel& model, const std::map<std::string, ExportedLayer>& layers);

}  // namespace thinbit
