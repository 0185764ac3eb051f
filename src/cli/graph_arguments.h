// What the verbs share when their model is a graph.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/model_arguments.h"
#include "engine/graph_quantizer.h"

namespace thinbit {

// A graph with the plan that the arguments ask for. Throws for an option of language models.
struct LoadedGraph {
  explicit LoadedGraph(const ModelArguments& arguments);

  // From NAME=FILE or FILE for each, and a text. Without any, the model's example.
  Arrays inputs(const std::vector<std::string>& files = {},
                const std::optional<std::string>& text = {}) const;

  Machine machine;
  GraphModel model;
  std::optional<Calibration> calibration;
};

}  // namespace thinbit
