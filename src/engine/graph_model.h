// An ONNX model with its plan, from an ONNX file or a .thinbit file. docs/file-format.md describes
// what the latter holds.
#pragma once

#include "base/documents.h"
#include "engine/graph_program.h"

namespace thinbit {

// The file of a MODEL argument that is one of those, and not a language model. It downloads an id.
std::optional<std::filesystem::path> find_graph(const std::string& model);

class GraphModel {
 public:
  GraphModel(const std::filesystem::path& path, Machine& target);
  GraphModel(const GraphModel&) = delete;
  GraphModel& operator=(const GraphModel&) = delete;

  bool is_compiled() const { return file_ != nullptr; }
  int64_t parameters() const;
  int64_t file_bytes() const;

  const GraphPlan& plan() const { return plan_; }
  // Before the first run.
  void set_plan(GraphPlan other) { plan_ = std::move(other); }

  // Zeros, with a batch of 1, and usual sizes for any other axis that is open.
  Arrays example_inputs() const;
  GraphProgram& program_for(const Arrays& inputs) {
    return runner_.program_for(checked_inputs(onnx, inputs));
  }
  Arrays run(const Arrays& inputs) { return runner_.run(checked_inputs(onnx, inputs)); }

  // For other plans. A layer's grid must be the same in all of them.
  GraphRunner runner_with(const GraphPlan& other) {
    return GraphRunner({onnx, other, weights_, machine, false});
  }

  void save(const std::filesystem::path& path, const Arrays& inputs);

 private:
  std::shared_ptr<const ModelFile> file_;

 public:
  Machine& machine;
  const OnnxModel onnx;
  const Documents documents;

 private:
  GraphPlan plan_;
  WeightStore weights_;
  GraphRunner runner_;
};

}  // namespace thinbit
