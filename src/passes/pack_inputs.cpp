#include <algorithm>

#include "ir/pattern.h"
#include "ops/linear.h"
#include "passes/passes.h"

namespace thinbit {

void pack_inputs(Graph& graph) {
  const auto unpacked = [](Node* node) {
    const Type& x = node->inputs[0]->type;
    const bool is_direct =
        x.grid || node->as<Linear>()->window || node->inputs[1]->type.packing == Packing{};
    return !x.packing && (x.rows.symbol != Symbol::none || !is_direct);
  };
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
