// How each layer of an imported graph is computed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/epilogue.h"
#include "quantize/precision.h"

namespace thinbit {

// A Linear, a Depthwise, or a Gather from a table of embeddings.
struct Layer {
  // Nullopt for any other node, and for one whose weights change with the inputs.
  static std::optional<Layer> at(const Node& node);

  bool is_table() const { return role.part == Part::embedding; }

  const Node* node;
  std::string name;
  bool is_depthwise;
  bool is_convolution;     // Over images of more than one pixel.
  bool has_rounded_input;  // By the model itself.
  int64_t channels;
  int64_t inputs;
  int64_t rows;
  Role role;
  std::optional<Window> window = std::nullopt;  // Of a Linear, at these shapes.
};
std::vector<Layer> layers_of(const Graph& graph);

struct LayerPlan {
  // A name that name() gives, or a Precision's. Throws for any other. A static one lacks its grid.
  static LayerPlan named(std::string_view text, const Layer& layer);
  static LayerPlan of(Precision precision, const Layer& layer);
  // "static int8", or the format's name.
  std::string name() const;

  WeightFormat format = {};   // That of a Depthwise stays f32.
  bool is_static = false;     // Whether its input is rounded to a grid that calibration chose.
  bool rounds_result = true;  // If it is static, and that is worth it.
  std::shared_ptr<const Grid> grid = nullptr;
  std::shared_ptr<const Grid> result_grid = nullptr;  // If no layer after it rounds its result.
  std::vector<float> bias_shift = {};  // Cancels the mean error of its rounded weights.
  // Those weights, from calibration. A file has them packed.
  std::shared_ptr<const std::vector<WeightRow>> rows = nullptr;
};

struct GraphPlan {
  // For a graph whose epilogues are fused.
  void apply(Graph& graph) const;
  std::string name_of(const Layer& layer) const;

  // A layer that is not here runs as the model stores it.
  std::map<std::string, LayerPlan> layers;
  Encoding attention = Encoding::f32;
};

}  // namespace thinbit
