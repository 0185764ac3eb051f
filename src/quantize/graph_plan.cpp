#include "quantize/graph_plan.h"

#include <algorithm>

#include "base/error.h"
#include "ir/pattern.h"
#include "ops/batched.h"
#include "ops/elementwise.h"
#include "ops/linear.h"
#include "ops/literal.h"
#include "ops/sliding.h"
#include "quantize/grid_weights.h"

namespace thinbit {
namespace {

constexpr std::string_view static_name = "static int8";
// The sums of so many bytes times weights fit in 32 bits.
constexpr int64_t max_grid_inputs = 1 << 15;

Node* matrix_on_grid(Graph& graph, const Node* node, const std::shared_ptr<const Grid>& grid,
                     bool keeps_codes) {
  const auto matrix = std::static_pointer_cast<const Constant>(node->op);
  Type type = node->type;
  type.packing = {grid_format, grid_format};
  const auto read = [=](const WeightFormat&, int64_t channel, WeightRow& row) {
    read_on_grid(*matrix, *grid, keeps_codes, channel, row);
  };
  return graph.make<Constant>({}, matrix->label, type, read, matrix->role);
}

Node* shifted(Graph& graph, const Node* bias, std::vector<float> shift) {
  for (size_t i = 0; bias != nullptr && i < shift.size(); ++i) shift[i] += row_of(bias)[i];
  return make_row(graph, shift);
}

// The layer with its matrix in that format, or on the grid of its input.
Node* planned(Graph& graph, const Node* node, const LayerPlan* plan) {
  std::vector<Node*> inputs = node->inputs;
  const Constant& matrix = *inputs[1]->as<Constant>();
  const WeightFormat stored = matrix.role.stored.value_or(Packing{}).front();
  WeightFormat format = plan != nullptr ? plan->format : stored;
  const bool is_rounded = inputs[0]->as<Dequantize>() != nullptr;
  const bool keeps_codes = format == stored && stored.scales == Scales::channel &&
                           stored.offsets == Offsets::none && is_rounded &&
                           inputs[0]->inputs[0]->type.grid->is_uniform();
  if (is_rounded && (keeps_codes || (plan != nullptr && plan->is_static)) &&
      inputs[1]->type.columns <= max_grid_inputs) {
    inputs[0] = inputs[0]->inputs[0];
    inputs[1] = matrix_on_grid(graph, inputs[1], inputs[0]->type.grid, keeps_codes);
  } else {
    // The model has rounded these inputs once already.
    if (is_rounded && format == stored) format = {};
    inputs[1] = graph.add(matrix.repacked({format, format}));
  }
  Epilogue epilogue = node->as<Linear>()->epilogue;
  if (plan != nullptr && std::ssize(plan->bias_shift) == node->type.columns) {
    if (!std::exchange(epilogue.has_bias, true)) inputs.insert(inputs.begin() + 2, nullptr);
    inputs[2] = shifted(graph, inputs[2], plan->bias_shift);
  }
  return graph.add(node->as<Linear>()->with(epilogue), inputs);
}

// A value is rounded once for all its static layers. If it has no other layer, the rest of its
// users take the bytes too, so that its floats are never stored.
void round_inputs(Graph& graph, const std::function<const LayerPlan*(const Node*)>& plan_of) {
  for (Node* x : graph.nodes()) {
    std::shared_ptr<const Grid> grid = plan_of(x) != nullptr ? plan_of(x)->result_grid : nullptr;
    bool is_shared = true;
    const auto reads = [&](const Node* user) {
      return user->as<WeightedOp>() != nullptr && user->inputs[0] == x;
    };
    const auto is_static = [&](const Node* user) {
      return reads(user) && plan_of(user) != nullptr && plan_of(user)->is_static;
    };
    for (const Node* user : x->users) {
      if (is_static(user)) grid = plan_of(user)->grid;
      if (reads(user) && !is_static(user)) is_shared = false;
    }
    if (!grid) continue;
    const std::vector<Node*> users = x->users;
    const auto round_to = [&](const std::shared_ptr<const Grid>& wanted) {
      return graph.make<Dequantize>({graph.make<Quantize>({x}, wanted)});
    };
    Node* const rounded = round_to(grid);
    for (Node* user : users) {
      // Two values that calibration saw apart may be one at this shape, and weights hold a grid.
      if (is_static(user) && *plan_of(user)->grid != *grid) {
        graph.redirect(user, x, round_to(plan_of(user)->grid));
      } else if (is_static(user) || (is_shared && user->as<Output>() == nullptr)) {
        graph.redirect(user, x, rounded);
      }
    }
  }
  graph.tidy();
}

}  // namespace

std::optional<Layer> Layer::at(const Node& node) {
  const auto* const rounding = node.as<Quantize>();
  const Op* const op = rounding != nullptr && rounding->op ? rounding->op.get() : node.op.get();
  if (dynamic_cast<const WeightedOp*>(op) == nullptr) return std::nullopt;
  const int64_t rows = node.type.rows.size;
  const bool is_rounded = node.inputs[0]->as<Dequantize>() != nullptr;
  if (const auto* depthwise = dynamic_cast<const Depthwise*>(op)) {
    return Layer{&node,
                 depthwise->label,
                 true,
                 true,
                 is_rounded,
                 node.type.columns,
                 depthwise->window.taps(),
                 rows,
                 {}};
  }
  const Constant& matrix = *node.inputs[1]->as<Constant>();
  if (matrix.role.varies) return std::nullopt;
  return Layer{&node,
               matrix.role.origins.front().layer,
               false,
               matrix.role.part == Part::conv,
               is_rounded,
               matrix.type.rows.size,
               matrix.type.columns,
               rows,
               matrix.role};
}

std::vector<Layer> layers_of(const Graph& graph) {
  std::vector<Layer> layers;
  for (const Node* node : graph.nodes()) {
    if (const auto layer = Layer::at(*node)) layers.push_back(*layer);
  }
  return layers;
}

LayerPlan LayerPlan::of(Precision precision, const Layer& layer) {
  if (layer.is_depthwise || (precision.weights == Bits::stored && !layer.role.stored)) return {};
  Role role = layer.role;
  // Only products with many rows gain from half the range.
  role.is_sensitive = layer.is_convolution || layer.rows < 8;
  return {format_for(precision, role, prompt_phase, layer.inputs)};
}

LayerPlan LayerPlan::named(std::string_view text, const Layer& layer) {
  if (text == static_name) return {.is_static = true};
  if (text.find(' ') == std::string_view::npos) return of(Precision::named(text), layer);
  const WeightFormat format = PanelLayout(WeightFormat::named(text), layer.inputs).format;
  const bool is_stored =
      layer.role.stored && format.storage() == layer.role.stored->front().storage();
  require(!layer.is_depthwise &&
              (is_stored || (format.scales == Scales::f16 && format.offsets == Offsets::none)),
          "its weights cannot be rounded to {}", text);
  return {format};
}

std::string LayerPlan::name() const { return is_static ? std::string(static_name) : format.name(); }

std::string GraphPlan::name_of(const Layer& layer) const {
  if (layers.contains(layer.name)) return layers.at(layer.name).name();
  return layer.role.stored || layer.has_rounded_input ? "stored" : LayerPlan{}.name();
}

void GraphPlan::apply(Graph& graph) const {
  const auto plan_of = [&](const Node* node) -> const LayerPlan* {
    const auto layer = Layer::at(*node);
    return layer && layers.contains(layer->name) ? &layers.at(layer->name) : nullptr;
  };
  round_inputs(graph, plan_of);
  rewrite(graph, match<Linear>(), [&](Node* node) { return planned(graph, node, plan_of(node)); });
  rewrite(graph, match<BatchAttention>(), [&](Node* node) {
    const BatchAttention& op = *node->as<BatchAttention>();
    return graph.make<BatchAttention>(node->inputs, op.views, op.result, op.columns, op.scale,
                                      attention);
  });
}

}  // namespace thinbit
