#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "ops/indexing.h"
#include "passes/passes.h"

namespace thinbit {
namespace {

bool follows(const Node* user, size_t input) {
  return user->inputs[input]->type.rows.symbol == Symbol::tokens &&
         user->as<Operator>()->follows_rows_of(input);
}

// The nodes of which only the output rows are ever read, and which can compute just those.
std::unordered_set<const Node*> narrowable(const std::vector<Node*>& nodes) {
  std::unordered_set<const Node*> found;
  for (const Node* node : std::views::reverse(nodes)) {
    const auto reads_only_outputs = [&](const Node* user) {
      if (user->as<SelectOutputs>() != nullptr) return true;
      for (size_t i = 0; i < user->inputs.size(); ++i) {
        if (user->inputs[i] == node && !follows(user, i)) return false;
      }
      return found.contains(user);
    };
    if (!node->inputs.empty() && follows(node, 0) && !node->users.empty() &&
        std::ranges::all_of(node->users, reads_only_outputs)) {
      found.insert(node);
    }
  }
  return found;
}

}  // namespace

void hoist_output_selection(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  const auto narrow = narrowable(nodes);
  std::unordered_map<const Node*, Node*> narrowed;
  const auto outputs_of = [&](Node* node) {
    Node*& outputs = narrowed[node];
    if (outputs == nullptr) outputs = graph.make<SelectOutputs>({node});
    return outputs;
  };
  for (Node* node : nodes) {
    if (!narrow.contains(node)) continue;
    std::vector<Node*> inputs = node->inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (follows(node, i)) inputs[i] = outputs_of(inputs[i]);
    }
    narrowed[node] = graph.add(node->op, inputs);
  }
  for (Node* node : nodes) {
    if (node->as<SelectOutputs>() != nullptr) graph.replace(node, outputs_of(node->inputs[0]));
  }
  graph.tidy();
}

}  // namespace thinbit
