// Patterns for the ops on elements.
#pragma once

#include "ir/pattern.h"
#include "ops/elementwise.h"

namespace thinbit {

// On rows that go one by one, or a constant row. Sums and products match in either order.
Pattern binary(Operation operation, const Pattern& first, const Pattern& second);
Pattern activated(Activation kind, const Pattern& input);
Pattern formula(const char* name, std::vector<Pattern> inputs);

// One constant number: about this one, or any.
Pattern number(float value);
Pattern any_number(float& capture);
// Times the factor, or divided by its inverse.
Pattern scaled(const Pattern& input, float factor);

// The node that an earlier part of the pattern bound.
Pattern same(Node* const& bound);
Pattern one_of(std::vector<Pattern> choices);

}  // namespace thinbit
