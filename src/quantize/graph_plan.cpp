#include "quantize/graph_plan.h"

#include <algorithm>

#include "base/error.h"
#include "ir/pattern.h"
#include "ops/batched.h"
#include "ops/elementwise.h"
#include "ops/linear.h"
#include "ops/literal.h"
#include "ops/movement.h"
#include "ops/sliding.h"
#include "quantize/grid_weights.h"

namespace thinbit {
namespace {

constexpr std::string_view static_name = "static int8";

Node* matrix_in(Graph& graph, const Constant& matrix, const WeightFormat& format,
                const Constant::Reader& read) {
  Type type = matrix.type;
  type.packing = {format, format};
  return graph.make<Constant>({}, matrix.label, type, read, matrix.role);
}

Constant::Reader rounded_rows(const LayerPlan& plan, const std::string& label) {
  return [rows = plan.rows, label](const WeightFormat&, int64_t channel, WeightRow& row) {
    require(rows != nullptr, "'{:.200}' was not calibrated for this shape", label);
    row = (*rows)[channel];
  };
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
  Constant::Reader read =
      plan != nullptr && plan->rows ? rounded_rows(*plan, matrix.label) : matrix.read_row;
  if (is_rounded && (keeps_codes || (plan != nullptr && plan->is_static)) &&
      inputs[1]->type.columns <= max_grid_inputs) {
    inputs[0] = inputs[0]->inputs[0];
    format = grid_format;
    if (keeps_codes) {
      read = [matrix, grid = inputs[0]->type.grid](const WeightFormat&, int64_t channel,
                                                   WeightRow& row) {
        read_stored_on_grid(matrix, *grid, channel, row);
      };
    } else {
      read = rounded_rows(*plan, matrix.label);
    }
  } else if (is_rounded && format == stored) {
    // The model has rounded these inputs once already.
    format = {};
    read = matrix.read_row;
  }
  inputs[1] = matrix_in(graph, matrix, format, read);
  Epilogue epilogue = node->as<Linear>()->epilogue;
  if (plan != nullptr && std::ssize(plan->bias_shift) == node->type.columns) {
    if (!std::exchange(epilogue.has_bias, true)) inputs.insert(inputs.begin() + 2, nullptr);
    inputs[2] = shifted(graph, inputs[2], plan->bias_shift);
  }
  return graph.add(node->as<Linear>()->with(epilogue), inputs);
}

Node* with_rough_activation(Graph& graph, const Node* node) {
  Epilogue epilogue = node->as<WeightedOp>()->epilogue;
  if (epilogue.activation == Activation::silu) epilogue.activation = Activation::rough_silu;
  if (epilogue.activation == Activation::gelu) epilogue.activation = Activation::rough_gelu;
  return graph.add(node->as<WeightedOp>()->with(epilogue), node->inputs);
}

Node* planned_table(Graph& graph, const Layer& layer, const WeightFormat& format) {
  const auto table = std::static_pointer_cast<const Constant>(layer.node->inputs[0]->op);
  const Constant named(
      layer.name, table->type,
      [table](const WeightFormat& wanted, int64_t index, WeightRow& row) {
        table->read_row(wanted, index, row);
      },
      layer.role);
  return graph.add(layer.node->op,
                   {graph.add(named.repacked({format, format})), layer.node->inputs[1]});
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
  if (const auto* gather = node.as<Gather>(); gather != nullptr && !gather->table.empty()) {
    const Type& table = node.inputs[0]->type;
    const Origin origin{gather->table, gather->table, std::vector<float>(table.rows.size, 1)};
    return Layer{&node,
                 gather->table,
                 false,
                 false,
                 false,
                 table.rows.size,
                 table.columns,
                 node.type.rows.size,
                 {.part = Part::embedding, .origins = {origin}}};
  }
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
               matrix.role,
               dynamic_cast<const Linear&>(*op).window};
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
  if (text == static_name) {
    require(!layer.is_table(), "a table of embeddings cannot be static");
    return {.is_static = true};
  }
  if (!text.contains(' ')) return of(Precision::named(text), layer);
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
  const auto is_rounded = [&](Node* node) {
    const LayerPlan* const plan = plan_of(node);
    return plan != nullptr && (plan->is_static || plan->format.arithmetic() == int8_arithmetic);
  };
  rewrite(graph, match<WeightedOp>(is_rounded),
          [&](Node* node) { return with_rough_activation(graph, node); });
  rewrite(graph, match<Linear>(), [&](Node* node) { return planned(graph, node, plan_of(node)); });
  for (Node* node : graph.nodes()) {
    const auto layer = node->as<Gather>() != nullptr ? Layer::at(*node) : std::nullopt;
    const LayerPlan* const plan = layer ? plan_of(node) : nullptr;
    if (layer && plan != nullptr && plan->format != WeightFormat{})
      graph.replace(node, planned_table(graph, *layer, plan->format));
  }
  rewrite(graph, match<BatchAttention>(), [&](Node* node) {
    const BatchAttention& op = *node->as<BatchAttention>();
    return graph.make<BatchAttention>(node->inputs, op.views, op.result, op.columns, op.scale,
                                      attention);
  });
}

}  // namespace thinbit
