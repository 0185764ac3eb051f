#include "ir/pattern.h"
#include "ops/row_op.h"
#include "passes/passes.h"

namespace thinbit {

void chain_row_ops(Graph& graph) {
  const Pattern producer =
      match<RowOp>([](Node* node) {
        return node->as<RowOp>()->keeps_type() && node->as<RowOp>()->chains(node->type);
      }).single_use();
  const auto follows_producer = [&](Node* node) {
    return node->as<RowOp>()->chains(node->type) && producer.matches(node->inputs[0]);
  };
  rewrite(graph, match<RowOp>(follows_producer), [&](Node* second) {
    const Node* first = second->inputs[0];
    std::vector<Node*> inputs = first->inputs;
    inputs.insert(inputs.end(), second->inputs.begin() + 1, second->inputs.end());
    return graph.make<Chain>(inputs, std::static_pointer_cast<const RowOp>(first->op),
                             first->inputs.size(),
                             std::static_pointer_cast<const RowOp>(second->op));
  });
}

}  // namespace thinbit
