#include "ops/indexing.h"
#include "ops/movement.h"
#include "passes/passes.h"

namespace thinbit {

void close_gaps(Graph& graph) {
  const auto has_gaps = [](const Node* node, size_t i) {
    return node->inputs[i]->as<Slice>() != nullptr &&
           node->as<Operator>()->needs_dense(i, node->inputs[i]->type);
  };
  for (Node* node : graph.nodes()) {
    std::vector<Node*> inputs = node->inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (has_gaps(node, i)) inputs[i] = graph.make<Concat>({inputs[i]});
    }
    if (inputs != node->inputs) graph.replace(node, graph.add(node->op, inputs));
  }
  graph.tidy();
}

}  // namespace thinbit
