// Arithmetic on sizes. Those that come from a file go through the checked forms.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace thinbit {

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} x {} is too large", a, b);
  return product;
}

constexpr int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }

}  // namespace thinbit
