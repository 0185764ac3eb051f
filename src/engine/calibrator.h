// Watches the float model's activations, and then gives each layer's plan its grids and its
// weights.
#pragma once

#include "engine/graph_program.h"
#include "quantize/calibration.h"
#include "quantize/moments.h"

namespace thinbit {

class Calibrator {
 public:
  // The plan says which layers are static. The layers must outlive this.
  Calibrator(const std::vector<Layer>& layers, const GraphPlan& plan, Clipping clipping,
             const Workers& workers);

  // Each sample is shown twice if this says so after the first round, and otherwise once.
  void observe(const StepReport& step);
  bool start_second_round();

  void complete(const Layer& layer, LayerPlan& plan) const;

 private:
  struct Value {
    std::optional<ValueStatistics> statistics;
    std::string watcher;  // Several layers may read it, and only this one counts it.
    bool has_grid = false;
    std::vector<std::shared_ptr<const Constant>> static_matrices;
    float equalization = 1;
    std::shared_ptr<InputMoments> moments;  // For all its layers without a window.
  };
  struct Watched {
    Value* input = nullptr;
    Value* result = nullptr;
    bool is_static = false;
    std::shared_ptr<const Constant> matrix;
    std::shared_ptr<InputMoments> moments;
    bool adds_moments = false;
  };

  void add(Value& value, const Buffer& buffer) const;

  Clipping clipping_;
  Workers workers_;
  bool is_second_round_ = false;
  std::map<const Node*, Value> values_;
  std::map<std::string, Watched> layers_;
};

}  // namespace thinbit
