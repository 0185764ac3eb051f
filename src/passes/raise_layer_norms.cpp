#include "ops/literal.h"
#include "ops/norms.h"
#include "ops/reduction.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {

void raise_layer_norms(Graph& graph) {
  Node* x = nullptr;
  Node* centred = nullptr;
  float epsilon = 0;
  const auto mean_of = [](const Pattern& rows) {
    return match<Reduce>([](Node* node) {
             return node->as<Reduce>()->kind == Reduction::mean && node->as<Reduce>()->length == 0;
           })
        .where(in_order({rows}))
        .single_use();
  };
  // Its square uses it twice.
  const Pattern difference =
      binary(Operation::subtract, any(x), mean_of(same(x))).bind(centred).where([](Node* node) {
        return node->users.size() == 3;
      });
  const Pattern variance =
      mean_of(binary(Operation::multiply, same(centred), same(centred)).single_use());
  const Pattern deviation =
      formula("Sqrt", {binary(Operation::add, variance, any_number(epsilon)).single_use()});
  rewrite(graph, binary(Operation::divide, difference, deviation.single_use()), [&](Node*) {
    const auto filled = [&](float value) {
      return make_row(graph, std::vector(x->type.columns, value));
    };
    return graph.make<LayerNorm>({x, filled(1), filled(0)}, epsilon);
  });
}

}  // namespace thinbit
