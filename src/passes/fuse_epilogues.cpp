#include <array>

#include "base/sizes.h"
#include "ops/elementwise.h"
#include "ops/sources.h"
#include "passes/combine_linears.h"
#include "passes/passes.h"

namespace thinbit {
namespace {

Node* extend(Graph& graph, const Node* linear, Node* input, bool Epilogue::* flag) {
  Epilogue epilogue = linear->as<Linear>()->epilogue;
  epilogue.*flag = true;
  std::vector<Node*> inputs = linear->inputs;
  inputs.push_back(input);
  return graph.make<Linear>(inputs, epilogue);
}

}  // namespace

void fuse_biases(Graph& graph) {
  Node* linear = nullptr;
  Node* bias = nullptr;
  const Pattern bare = affine_linear().single_use().where(
      [](Node* node) { return !node->as<Linear>()->epilogue.has_bias; });
  rewrite(graph, match<Add>(in_order({bare.bind(linear), match<Constant>().bind(bias)})),
          [&](Node*) { return extend(graph, linear, bias, &Epilogue::has_bias); });
}

void fuse_gates(Graph& graph) {
  Node* activation = nullptr;
  Node* gate = nullptr;
  Node* up = nullptr;
  const Pattern activated = match<Activate>(in_order({affine_linear().single_use().bind(gate)}));
  const Pattern sibling = affine_linear().single_use().where([&](Node* node) {
    return node->inputs[0] == gate->inputs[0] && node->inputs[1]->type == gate->inputs[1]->type;
  });
  const auto source_of = [](int64_t channel) {
    const int64_t panel = channel / panel_channels;
    return ChannelSource{static_cast<size_t>(panel % 2),
                         panel / 2 * panel_channels + channel % panel_channels};
  };
  rewrite(graph,
          match<Mul>(either_order(activated.single_use().bind(activation), sibling.bind(up))),
          [&](Node* product) {
            const int64_t columns = product->type.columns;
            return combine_linears(graph, std::array{gate, up},
                                   round_up(columns, panel_channels) + columns,
                                   activation->as<Activate>()->kind, source_of);
          });
}

void fuse_activations(Graph& graph) {
  Node* linear = nullptr;
  rewrite(graph, match<Activate>(in_order({affine_linear().single_use().bind(linear)})),
          [&](Node* node) {
            Epilogue epilogue = linear->as<Linear>()->epilogue;
            epilogue.activation = node->as<Activate>()->kind;
            return graph.make<Linear>(linear->inputs, epilogue);
          });
}

void fuse_residuals(Graph& graph) {
  Node* linear = nullptr;
  Node* residual = nullptr;
  const Pattern open = match<Linear>().single_use().where(
      [](Node* node) { return !node->as<Linear>()->epilogue.has_residual; });
  const Pattern alike = any(residual).where([&](Node* node) { return node->type == linear->type; });
  rewrite(graph, match<Add>(either_order(open.bind(linear), alike)),
          [&](Node*) { return extend(graph, linear, residual, &Epilogue::has_residual); });
}

void fuse_packs(Graph& graph) {
  Node* linear = nullptr;
  const Pattern merging = match<Linear>().single_use().where([](Node* node) {
    return has_partials(node->inputs[1]->type.rows.size, node->inputs[1]->type.columns);
  });
  rewrite(graph, match<Pack>(in_order({merging.bind(linear)})), [&](Node* pack) {
    Epilogue epilogue = linear->as<Linear>()->epilogue;
    epilogue.packing = pack->type.packing;
    return graph.make<Linear>(linear->inputs, epilogue, linear->as<Linear>()->schedules);
  });
}

}  // namespace thinbit
