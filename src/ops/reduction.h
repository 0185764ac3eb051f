// Ops that make one number of many.
#pragma once

#include "ops/step.h"

namespace thinbit {

// The last two give positions, of the first such element.
enum class Reduction : uint8_t { sum, mean, product, maximum, minimum, at_maximum, at_minimum };

// Makes a column of the rows' results; or given a length, a row of each run of so many rows.
class Reduce final : public Operator {
 public:
  explicit Reduce(Reduction reduction, int64_t run_length = 0)
      : kind(reduction), length(run_length) {}
  std::string name() const override;
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool takes_bytes(size_t /*input*/, const Type& /*type*/) const override { return sums_rows(); }

  const Reduction kind;
  const int64_t length;

 private:
  bool sums_rows() const { return length > 0 && kind <= Reduction::mean; }
};

}  // namespace thinbit
