// Times methods for a product against each other, as a model runs it: on all threads, with weights
// that come from memory.
#pragma once

#include <span>
#include <vector>

#include "base/pages.h"
#include "engine/machine.h"
#include "ops/product.h"

namespace thinbit {

class ProductTimer {
 public:
  explicit ProductTimer(Machine& machine);

  // The seconds for one product with each method. They take turns, and each gets the first one's
  // median time, times the median of its ratios to that; so the machine's drift cancels.
  std::vector<double> time(ProductShape shape, int64_t rows, std::span<const Method> methods);

 private:
  class Trial;
  // The next bytes in a ring of memory that is larger than the CPU's caches.
  const std::byte* take_weights(int64_t bytes);

  Machine& machine_;
  Pages weights_;
  int64_t next_ = 0;
};

}  // namespace thinbit
