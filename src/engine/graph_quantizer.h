// Makes the plan for a graph: from what the user asks for and, given samples, from measuring.
#pragma once

#include "base/json.h"
#include "engine/agreement.h"
#include "engine/graph_inputs.h"
#include "quantize/calibration.h"

namespace thinbit {

struct GraphRequest {
  bool is_empty() const {
    return !precision && !activations && plan.is_null() && calibration.empty();
  }

  std::optional<Precision> precision = {};
  std::optional<Activations> activations = {};
  Json plan =
      {};  // Entries with a layer as their "part", and a "precision". The search keeps these.
  std::string plan_source = {};
  std::filesystem::path calibration = {};
  Clipping clipping = Clipping::mse;
  std::optional<double> agreement = {};
};

struct LayerResult {
  std::string name;
  std::string precision;
  double error;  // As Agreement::error(), if only this layer is quantized.
  bool was_raised;
};

struct Calibration {
  int64_t samples = 0;
  bool has_classes = false;
  double target = 0;
  bool is_met = false;
  Agreement agreement;  // On the samples that were kept aside.
  double expected_same_top = 0;
  std::vector<LayerResult> layers;
  Arrays example;  // One of the samples.
};

// Sets the model's plan. Nullopt unless the request has samples.
std::optional<Calibration> plan_graph(GraphModel& model, const GraphRequest& request);

}  // namespace thinbit
