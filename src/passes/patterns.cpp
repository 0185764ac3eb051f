#include "passes/patterns.h"

#include <algorithm>
#include <cmath>

#include "ops/formula.h"
#include "ops/literal.h"

namespace thinbit {

Pattern binary(Operation operation, const Pattern& first, const Pattern& second) {
  const bool commutes = operation == Operation::add || operation == Operation::multiply;
  return match<Binary>([=](Node* node) {
           return node->as<Binary>()->operation == operation && !node->as<Binary>()->rows;
         })
      .where(commutes ? either_order(first, second) : in_order({first, second}));
}

Pattern activated(Activation kind, const Pattern& input) {
  return match<Activate>([kind](Node* node) { return node->as<Activate>()->kind == kind; })
      .where(in_order({input}));
}

Pattern formula(const char* name, std::vector<Pattern> inputs) {
  return match<Formula>([name](Node* node) { return node->op->name() == name; })
      .where(in_order(std::move(inputs)));
}

Pattern any_number(float& capture) {
  return Pattern([&capture](Node* node) {
    if (node->type.columns != 1 || row_of(node).empty()) return false;
    capture = row_of(node).front();
    return true;
  });
}

Pattern number(float value) {
  return Pattern([value](Node* node) {
    float found = 0;
    return any_number(found).matches(node) && std::abs(found - value) <= 1e-5F * std::abs(value);
  });
}

Pattern scaled(const Pattern& input, float factor) {
  return one_of({binary(Operation::multiply, input, number(factor)),
                 binary(Operation::divide, input, number(1 / factor))});
}

Pattern same(Node* const& bound) {
  return Pattern([&bound](Node* node) { return node == bound; });
}

Pattern one_of(std::vector<Pattern> choices) {
  return Pattern([all = std::move(choices)](Node* node) {
    return std::ranges::any_of(all, [node](const Pattern& choice) { return choice.matches(node); });
  });
}

}  // namespace thinbit
