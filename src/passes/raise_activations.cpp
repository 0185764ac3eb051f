#include <numbers>

#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {

// Nothing else may use an inner value, or it would be computed twice.
void raise_activations(Graph& graph) {
  using enum Activation;
  Node* x = nullptr;
  const auto raise = [&](Activation kind, const Pattern& pattern) {
    rewrite(graph, pattern, [&](Node*) { return graph.make<Activate>({x}, kind); });
  };
  const auto times = [](const Pattern& inner, const Pattern& other) {
    return binary(Operation::multiply, inner.single_use(), other);
  };
  const auto plus = [](const Pattern& inner, float value) {
    return binary(Operation::add, inner, number(value)).single_use();
  };

  const Pattern ramp = activated(relu6, plus(any(x), 3)).single_use();
  raise(hard_sigmoid, scaled(ramp, 1.0F / 6));
  raise(hard_swish, scaled(times(ramp, same(x)).single_use(), 1.0F / 6));
  raise(hard_swish, times(activated(hard_sigmoid, any(x)), same(x)));
  raise(silu, times(activated(sigmoid, any(x)), same(x)));
  raise(mish, times(formula("Tanh", {formula("Softplus", {any(x)}).single_use()}), same(x)));

  const Pattern rise = plus(
      formula("Erf", {scaled(any(x), 1 / std::numbers::sqrt2_v<float>).single_use()}).single_use(),
      1);
  raise(gelu, one_of({scaled(times(rise, same(x)).single_use(), 0.5F),
                      times(rise, scaled(same(x), 0.5F).single_use()),
                      times(scaled(rise, 0.5F), same(x))}));
}

}  // namespace thinbit
