#include <algorithm>

#include "ir/pattern.h"
#include "ops/linear.h"
#include "passes/passes.h"

namespace thinbit {

void pack_inputs(Graph& graph) {
  const auto unpacked = [](Node* node) { return !node->inputs[0]->type.packing; };
  rewrite(graph, match<Linear>(unpacked), [&](Node* linear) {
    std::vector<Node*> inputs = linear->inputs;
    Node* x = inputs[0];
    const auto& format = inputs[1]->type.packing;
    const auto shared = std::ranges::find_if(x->users, [&](const Node* user) {
      return user->as<Pack>() != nullptr && user->type.packing == format;
    });
    inputs[0] =
        shared != x->users.end() ? *shared : graph.make<Pack>({x}, *format, x->type.columns);
    return graph.add(linear->op, inputs);
  });
}

}  // namespace thinbit
