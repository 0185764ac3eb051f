// Gives each weight matrix of a graph its format.
#pragma once

#include <span>
#include <string_view>

#include "ir/graph.h"
#include "kernels/kernels.h"

namespace thinbit {

struct Precision {
  std::string_view name;
  WeightFormat body;
  // On SmolLM2 these have a sixth of a prompt's arithmetic, and make twice that share of the error.
  WeightFormat sensitive;
  // For the embedding table and the output head. Their errors reach the logits undamped, and a
  // prompt multiplies only its last row with the head, so they get more exact formats.
  WeightFormat vocabulary;
};

inline constexpr std::string_view default_precision = "int8";

// The formats that suit these kernels; any others can run them too. Throws for an unknown name.
Precision find_precision(std::string_view name, const Kernels& kernels);

void apply_precision(Graph& graph, const Precision& precision);

}  // namespace thinbit
