#include <array>

#include "base/sizes.h"
#include "ops/sources.h"
#include "passes/combine_linears.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {
namespace {

Node* extend(Graph& graph, const Node* linear, Node* input, bool Epilogue::* flag) {
  Epilogue epilogue = linear->as<WeightedOp>()->epilogue;
  epilogue.*flag = true;
  std::vector<Node*> inputs = linear->inputs;
  inputs.push_back(input);
  return graph.add(linear->as<WeightedOp>()->with(epilogue), inputs);
}

}  // namespace

void fuse_biases(Graph& graph) {
  Node* linear = nullptr;
  Node* bias = nullptr;
  const Pattern bare = affine_linear().single_use().where(
      [](Node* node) { return !node->as<Linear>()->epilogue.has_bias; });
  rewrite(graph, binary(Operation::add, bare.bind(linear), match<Constant>().bind(bias)),
          [&](Node*) { return extend(graph, linear, bias, &Epilogue::has_bias); });
}

void fuse_gates(Graph& graph) {
  Node* activation = nullptr;
  Node* gate = nullptr;
  Node* up = nullptr;
  const Pattern gating = match<Activate>(in_order({affine_linear().single_use().bind(gate)}));
  const Pattern sibling = affine_linear().single_use().where([&](Node* node) {
    return node->inputs[0] == gate->inputs[0] && node->inputs[1]->type == gate->inputs[1]->type;
  });
  const auto source_of = [](int64_t channel) {
    const int64_t panel = channel / panel_channels;
    return ChannelSource{static_cast<size_t>(panel % 2),
                         panel / 2 * panel_channels + channel % panel_channels};
  };
  rewrite(graph,
          binary(Operation::multiply, gating.single_use().bind(activation), sibling.bind(up)),
          [&](Node* product) {
            const int64_t columns = product->type.columns;
            return combine_linears(graph, std::array{gate, up},
                                   round_up(columns, panel_channels) + columns,
                                   activation->as<Activate>()->kind, source_of);
          });
}

void fuse_activations(Graph& graph) {
  Node* layer = nullptr;
  const Pattern open = match<WeightedOp>().single_use().where([](Node* node) {
    const Epilogue& epilogue = node->as<WeightedOp>()->epilogue;
    return epilogue.gate == Activation::none && epilogue.activation == Activation::none;
  });
  rewrite(graph, match<Activate>(in_order({open.bind(layer)})), [&](Node* node) {
    Epilogue epilogue = layer->as<WeightedOp>()->epilogue;
    epilogue.activation = node->as<Activate>()->kind;
    epilogue.activates_last = epilogue.has_residual;
    return graph.add(layer->as<WeightedOp>()->with(epilogue), layer->inputs);
  });
}

void fuse_residuals(Graph& graph) {
  Node* layer = nullptr;
  Node* residual = nullptr;
  const Pattern open = match<WeightedOp>().single_use().where(
      [](Node* node) { return !node->as<WeightedOp>()->epilogue.has_residual; });
  const Pattern alike = any(residual).where([&](Node* node) { return node->type == layer->type; });
  rewrite(graph, binary(Operation::add, open.bind(layer), alike),
          [&](Node*) { return extend(graph, layer, residual, &Epilogue::has_residual); });
}

void fuse_packs(Graph& graph) {
  Node* linear = nullptr;
  const Pattern merging = match<Linear>().single_use().where([](Node* node) {
    return node->inputs[0]->type.packing &&
           has_partials(node->inputs[1]->type.rows.size, node->inputs[1]->type.columns);
  });
  rewrite(graph, match<Pack>(in_order({merging.bind(linear)})), [&](Node* pack) {
    Epilogue epilogue = linear->as<Linear>()->epilogue;
    epilogue.packing = pack->type.packing;
    return graph.add(linear->as<Linear>()->with(epilogue), linear->inputs);
  });
}

}  // namespace thinbit
