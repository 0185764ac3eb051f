#include <utility>

#include "ops/movement.h"
#include "ops/sliding.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {
namespace {

bool rearranges(const Node* node) {
  return node->as<Reshape>() != nullptr || node->as<Copy>() != nullptr;
}

// Rounds as early as gives the same bytes, so that pools and joins share the grid of their result.
Node* rounded(Graph& graph, Node* x, const std::shared_ptr<const Grid>& grid, int depth = 0) {
  const auto part = [&](Node* input, int64_t first) {
    return rounded(graph, input, std::make_shared<Grid>(grid->part(first, input->type.columns)),
                   depth + 1);
  };
  if (x->as<Dequantize>() != nullptr && *x->inputs[0]->type.grid == *grid) return x->inputs[0];
  if (x->users.size() > 1 || depth > 8) return graph.make<Quantize>({x}, grid);
  if (x->as<Concat>() != nullptr) {
    std::vector<Node*> parts;
    int64_t first = 0;
    for (Node* input : x->inputs)
      parts.push_back(part(input, std::exchange(first, first + input->type.columns)));
    return graph.add(x->op, parts);
  }
  if (rearranges(x) && grid->is_uniform() && x->inputs[0]->type.count() <= x->type.count()) {
    return graph.add(x->op, {part(x->inputs[0], 0)});
  }
  if (x->as<MaxPool>() != nullptr && x->inputs[0]->users.size() == 1 &&
      x->inputs[0]->as<Dequantize>() == nullptr) {
    x = graph.add(x->op, {graph.make<Dequantize>({part(x->inputs[0], 0)})});
  }
  return graph.make<Quantize>({x}, grid);
}

}  // namespace

void delay_dequantizing(Graph& graph) {
  Node* bytes = nullptr;
  const Pattern uniform =
      any(bytes).where([](Node* node) { return node->type.grid->is_uniform(); });
  rewrite(graph, Pattern(rearranges).where(in_order({match<Dequantize>(in_order({uniform}))})),
          [&](Node* node) { return graph.make<Dequantize>({graph.add(node->op, {bytes})}); });
}

void hoist_rounding(Graph& graph) {
  rewrite(graph, match<Quantize>(),
          [&](Node* node) { return rounded(graph, node->inputs[0], node->type.grid); });
}

void fuse_rounding(Graph& graph) {
  const auto byte_inputs = [](const Node* node) {
    std::vector<Node*> inputs = node->inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]->as<Dequantize>() != nullptr &&
          node->as<Operator>()->takes_bytes(i, inputs[i]->type)) {
        inputs[i] = inputs[i]->inputs[0];
      }
    }
    return inputs;
  };
  rewrite(graph, Pattern([&](Node* node) { return byte_inputs(node) != node->inputs; }),
          [&](Node* node) { return graph.add(node->op, byte_inputs(node)); });

  Node* producer = nullptr;
  const Pattern able = any(producer).single_use().where(
      [](Node* node) { return node->as<Operator>()->can_round(); });
  rewrite(graph, match<Quantize>(in_order({able})), [&](Node* node) {
    return graph.make<Quantize>(producer->inputs, node->type.grid,
                                std::static_pointer_cast<const Operator>(producer->op));
  });
}

}  // namespace thinbit
