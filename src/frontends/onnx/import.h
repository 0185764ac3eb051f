// From an ONNX model and its inputs to a graph of simple ops, for those shapes.
#pragma once

#include <set>

#include "frontends/onnx/onnx_model.h"
#include "frontends/tensors/builder.h"

namespace thinbit {

inline constexpr int64_t min_opset = 11;
inline constexpr int64_t max_opset = 29;

using Arrays = std::map<std::string, Array>;

struct ImportedGraph {
  struct Result {
    DType dtype;
    Shape shape;
  };

  Graph graph;
  std::map<std::string, Result> outputs;  // An empty one has no node.
  // Inputs whose values are part of the graph, such as a shape or the weights of a convolution.
  std::set<std::string> constant_inputs;
  // Those that only ever become weights.
  std::set<std::string> initializers_packed;
  // Grows as the graph's constants are read.
  std::shared_ptr<std::set<std::string>> initializers_read;
};

// Throws for an opset or ops that thinbit lacks, naming all of them.
void check_ops(const OnnxModel& model);

// Gives each input the model's type. Throws if one is missing or does not fit.
Arrays checked_inputs(const OnnxModel& model, const Arrays& inputs);

// The inputs are checked ones.
ImportedGraph import_onnx(const OnnxModel& model, const Arrays& inputs, BuildLimits limits = {});

}  // namespace thinbit
