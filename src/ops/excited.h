// The end of a squeeze-and-excite block.
#pragma once

#include "ops/linear.h"

namespace thinbit {

// Linear(Quantize(x times its image's gates)), where the Quantize may be missing. Each task scales
// just its own rows, so the product of x and the gates never leaves the nearest cache.
//
// Its inputs are the Linear's, and then the gates, with a row for each image.
class ExcitedLinear final : public Operator {
 public:
  ExcitedLinear(const Epilogue& epilogue, std::shared_ptr<const Grid> input_grid)
      : linear_(epilogue), grid_(std::move(input_grid)) {}
  std::string name() const override { return "ExcitedLinear"; }
  std::string attributes() const override { return linear_.attributes(); }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool takes_bytes(size_t input, const Type& type) const override {
    return input == 0 || linear_.takes_bytes(input, type);
  }
  bool can_round() const override { return true; }

 private:
  Type scaled_type(const Type& x) const;

  Linear linear_;
  std::shared_ptr<const Grid> grid_;
};

}  // namespace thinbit
