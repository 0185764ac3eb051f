#include "ir/pattern.h"
#include "ops/linear.h"
#include "ops/sources.h"
#include "passes/passes.h"

namespace thinbit {

void apply_methods(Graph& graph, const MethodChooser& choose) {
  const auto method_of = [&](const Node* matrix, Phase phase) {
    return choose(shape_of(matrix->type, phase));
  };
  rewrite(graph, match<Linear>(), [&](Node* node) {
    Schedules schedules;
    for (const Phase phase : phases) schedules[phase] = method_of(node->inputs[1], phase).schedule;
    return graph.make<Linear>(node->inputs, node->as<Linear>()->epilogue,
                              node->as<Linear>()->window, schedules);
  });
  // An embedding too, so that it stays one tensor with a tied head.
  rewrite(graph, match<Constant>([](Node* node) { return node->type.is_matrix(); }),
          [&](Node* node) {
            Packing packing = node->type.packing.value_or(Packing{});
            for (const Phase phase : phases) packing[phase].planes = method_of(node, phase).planes;
            return graph.add(node->as<Constant>()->repacked(packing));
          });
}

}  // namespace thinbit
