// A short convolution over time, for each column by itself.
#pragma once

#include "ops/step.h"

namespace thinbit {

// (x, weights, state). The weights are one row: all columns of the oldest tap, then of the next.
//
// The state has taps - 1 rows: each block keeps the last rows of x that fell into it, as a ring. A
// full block is thus a snapshot, and a sequence can be cut back to the end of any block.
class CausalConv final : public Operator {
 public:
  std::string name() const override { return "CausalConv"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
};

}  // namespace thinbit
