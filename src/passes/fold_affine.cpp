#include <algorithm>

#include "ops/epilogue.h"
#include "ops/literal.h"
#include "ops/norms.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {
namespace {

// A constant row, or one number, for each of some channels.
std::vector<float> by_channel(const Node* constant, int64_t channels) {
  const std::span<const float> row = row_of(constant);
  return std::ssize(row) == channels ? std::vector(row.begin(), row.end())
                                     : std::vector(channels, row.front());
}

Node* combined(Graph& graph, const Node* literal, Operation operation, std::span<const float> row) {
  const std::span<const float> before = literal->as<Literal>()->array().values<float>();
  std::vector<float> values(before.begin(), before.end());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = operation == Operation::add ? values[i] + row[i % row.size()]
                                            : values[i] * row[i % row.size()];
  }
  return make_literal(graph, Array::of({std::ssize(values)}, values), std::ssize(row));
}

// Stored codes stay as they are.
Node* scaled_matrix(Graph& graph, const Node* node, const std::vector<float>& factors) {
  const auto matrix = std::static_pointer_cast<const Constant>(node->op);
  const auto read = [matrix, factors](const WeightFormat& wanted, int64_t channel, WeightRow& row) {
    matrix->read_row(wanted, channel, row);
    std::vector<float>& scales = row.scales.coarse.empty() ? row.scales.fine : row.scales.coarse;
    for (float& value : row.format.is_integer() ? scales : row.values) value *= factors[channel];
  };
  Role role = matrix->role;
  std::vector<float>& folded = role.origins.front().factors;
  std::ranges::transform(folded, factors, folded.begin(), std::multiplies{});
  return graph.make<Constant>({}, matrix->label + " scaled", node->type, read, role);
}

}  // namespace

void fold_affine(Graph& graph) {
  Node* layer = nullptr;
  Node* constant = nullptr;
  const Pattern open =
      match<WeightedOp>([](Node* node) { return node->as<WeightedOp>()->epilogue.is_affine(); });
  const Pattern norm = match<LayerNorm>([](Node* node) {
    return !row_of(node->inputs[1]).empty() && !row_of(node->inputs[2]).empty();
  });
  const Pattern producer = one_of({open, norm}).single_use().bind(layer);
  const Pattern row = Pattern([](Node* node) { return !row_of(node).empty(); }).bind(constant);
  // Packed weights serve all shapes.
  const Pattern fixed_row = row.where([&](Node* node) {
    return !node->as<Literal>()->role.varies || !layer->inputs[1]->type.packing;
  });
  rewrite(graph,
          one_of({binary(Operation::add, producer, row),
                  binary(Operation::multiply, producer, fixed_row)}),
          [&](Node* node) {
            const Operation operation = node->as<Binary>()->operation;
            const std::vector<float> values = by_channel(constant, layer->type.columns);
            std::vector<Node*> inputs = layer->inputs;
            if (operation == Operation::multiply) {
              inputs[1] = inputs[1]->type.packing ? scaled_matrix(graph, inputs[1], values)
                                                  : combined(graph, inputs[1], operation, values);
            }
            if (inputs.size() > 2) inputs[2] = combined(graph, inputs[2], operation, values);
            if (inputs.size() > 2 || operation == Operation::multiply)
              return graph.add(layer->op, inputs);
            inputs.push_back(make_row(graph, values));
            return graph.add(layer->as<WeightedOp>()->with({.has_bias = true}), inputs);
          });
}

}  // namespace thinbit
