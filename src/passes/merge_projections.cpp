#include <algorithm>

#include "ops/indexing.h"
#include "ops/sources.h"
#include "passes/combine_linears.h"
#include "passes/passes.h"

namespace thinbit {

void merge_projections(Graph& graph) {
  // Convolutions would lose the rounding of their results.
  const Pattern affine = affine_linear().where([](Node* node) {
    const Role& role = node->inputs[1]->as<Constant>()->role;
    return node->type.rows.symbol != Symbol::none ||
           (role.part != Part::conv && !role.varies && !node->inputs[0]->type.grid);
  });
  for (Node* node : graph.nodes()) {
    if (!graph.is_live(node) || !affine.matches(node)) continue;
    std::vector<Node*> parts;
    std::vector<int64_t> starts = {0};
    for (Node* user : node->inputs[0]->users) {
      if (affine.matches(user) && user->inputs[1]->type.packing == node->inputs[1]->type.packing) {
        parts.push_back(user);
        starts.push_back(starts.back() + user->type.columns);
      }
    }
    if (parts.size() < 2) continue;
    Node* merged =
        combine_linears(graph, parts, starts.back(), Activation::none, [starts](int64_t channel) {
          const auto part = std::ranges::upper_bound(starts, channel) - starts.begin() - 1;
          return ChannelSource{static_cast<size_t>(part), channel - starts[part]};
        });
    for (size_t i = 0; i < parts.size(); ++i) {
      graph.replace(parts[i], graph.make<Slice>({merged}, starts[i], parts[i]->type.columns));
    }
  }
  graph.tidy();
}

}  // namespace thinbit
