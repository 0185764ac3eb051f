#include "engine/graph_export.h"

#include "frontends/onnx/qdq_writer.h"
#include "ops/linear.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

// Undoes the factors that were folded into the channels, since their nodes are still in the model.
void add_channels(const PackedTensor& matrix, const std::byte* panels, int64_t first,
                  const Origin& origin, const LayerPlan& plan, ExportedLayer& layer) {
  const PanelLayout layout(matrix.format, matrix.constant->type.columns);
  // The groups of a convolution are one node, and get no grid.
  const bool is_group = origin.node != origin.layer;
  const bool is_on_grid = matrix.format == grid_format && plan.grid;
  if (is_on_grid && !is_group) layer.grid = plan.grid;
  // Other runtimes would dequantize a whole table for each run.
  layer.rounds_weights |=
      matrix.format.is_integer() && matrix.constant->role.part != Part::embedding;
  WeightRow packed;
  for (int64_t channel = 0; channel < std::ssize(origin.factors); ++channel) {
    const float inverse = origin.factors[channel] == 0 ? 0 : 1 / origin.factors[channel];
    load_channel(layout, panels, first + channel, packed);
    if (is_on_grid && !is_group) layer.steps.push_back(packed.scales.coarse.front() * inverse);
    const std::span<const float> row = packed.to_floats();
    for (int64_t i = 0; i < layout.inputs; ++i) {
      layer.weights.push_back(
          row[i] * inverse *
          (is_on_grid && is_group ? plan.grid->inverses[i % plan.grid->channels()] : 1));
    }
    if (!is_group && channel < std::ssize(plan.bias_shift))
      layer.bias_shift.push_back(plan.bias_shift[channel] * inverse);
  }
}

}  // namespace

std::string export_qdq(GraphModel& model, const Arrays& inputs) {
  const GraphProgram& program = model.program_for(inputs);
  const auto plan_of = [&](const std::string& layer) {
    return model.plan().layers.contains(layer) ? model.plan().layers.at(layer) : LayerPlan{};
  };
  std::map<std::string, ExportedLayer> layers;
  for (const PackedTensor& matrix : program.matrices()) {
    int64_t first = 0;
    for (const Origin& origin : matrix.constant->role.origins) {
      add_channels(matrix, program.constants().at(matrix.name), first, origin,
                   plan_of(origin.layer), layers[origin.node]);
      first += std::ssize(origin.factors);
    }
  }
  for (const Layer& layer : program.layers()) {
    if (layer.is_depthwise) layers[layer.name].grid = plan_of(layer.name).grid;
  }
  return write_qdq(model.onnx, layers);
}

}  // namespace thinbit
