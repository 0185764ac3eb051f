// A step whose work is equal items, such as rows, which a function takes a run at a time.
#pragma once

#include <functional>

#include "ops/step.h"

namespace thinbit {

struct Pieces {
  int64_t items = 0;
  int64_t item_elements = 1;                                 // A measure of an item's work.
  std::function<void(Range items, std::byte* scratch)> run;  // Must not throw.
  int64_t scratch_bytes = 0;
  Cost cost = {};
};

std::unique_ptr<Step> step_of(Pieces pieces, int threads);

}  // namespace thinbit
