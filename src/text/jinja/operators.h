// Python's binary operators, and Jinja's ~.
#pragma once

#include <cstdint>
#include <string_view>

#include "text/jinja/value.h"

namespace thinbit::jinja {

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  concatenate,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
};

std::string_view spelling(Operator operation);

// Move `left` in where possible: a string or list that nothing else holds grows in place.
Value apply(Operator operation, Value left, const Value& right);

Value negate(const Value& value);

}  // namespace thinbit::jinja
