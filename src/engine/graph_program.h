// An ONNX model, compiled and bound for inputs of one shape.
#pragma once

#include "engine/machine.h"
#include "engine/weight_store.h"
#include "frontends/onnx/import.h"
#include "quantize/graph_plan.h"

namespace thinbit {

// The arguments must outlive what is made from this.
struct GraphSource {
  const OnnxModel& onnx;
  const GraphPlan& plan;
  WeightStore& weights;
  Machine& machine;
  // Otherwise each layer stays a step of its own, with its own input. The results are the same.
  bool merges_layers = true;
  BuildLimits limits = {};
};

class GraphProgram {
 public:
  // The inputs are checked ones, here and below.
  GraphProgram(const GraphSource& source, const Arrays& inputs);

  bool fits(const Arrays& inputs) const;
  using Observer = std::function<void(const StepReport&)>;
  Arrays run(const Arrays& inputs, const Observer& observe = {});

  const ImportedGraph& imported() const { return imported_; }
  // As they were before the plan, so their nodes are gone.
  const std::vector<Layer>& layers() const { return layers_; }
  // The matrices that serve other shapes too, and where they are.
  const std::vector<PackedTensor>& matrices() const { return matrices_; }
  const ConstantTable& constants() const { return constants_; }

 private:
  ImportedGraph imported_;
  std::map<std::string, Shape> shapes_;
  Arrays constant_inputs_;
  std::vector<Layer> layers_;
  std::vector<PackedTensor> matrices_;
  WeightStore own_weights_;
  ConstantTable constants_;
  std::optional<Executor> executor_;
};

// Keeps the programs for the last few shapes.
class GraphRunner {
 public:
  explicit GraphRunner(const GraphSource& source) : source_(source) {}

  GraphProgram& program_for(const Arrays& inputs);
  Arrays run(const Arrays& inputs, const GraphProgram::Observer& observe = {}) {
    return program_for(inputs).run(inputs, observe);
  }

 private:
  GraphSource source_;
  std::vector<std::unique_ptr<GraphProgram>> programs_;
};

}  // namespace thinbit
