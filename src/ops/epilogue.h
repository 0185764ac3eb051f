// What an op that sums products does to its sums before it stores them.
#pragma once

#include "ops/step.h"

namespace thinbit {

// In simple ops, it is
//
//   y = Add(y, bias)                                       if has_bias
//   y = Mul(Activate(even panels of y), odd panels of y)   if there is a gate
//   y = Activate(y)                                        or if there is an activation
//   y = Add(y, residual)                                   if has_residual; or before the
//   activation y = Pack(y)                                            if there is a packing
struct Epilogue {
  bool has_bias = false;
  Activation gate = Activation::none;
  bool has_residual = false;
  Activation activation = Activation::none;
  bool activates_last = false;
  std::optional<Packing> packing = std::nullopt;

  // Whether nothing follows the bias, so that the columns are still the weights' channels.
  bool is_affine() const {
    return gate == Activation::none && activation == Activation::none && !has_residual && !packing;
  }
};

// (x, weights, bias if any, residual if any)
class WeightedOp : public Operator {
 public:
  explicit WeightedOp(const Epilogue& fused) : epilogue(fused) {}
  virtual std::shared_ptr<const WeightedOp> with(const Epilogue& other) const = 0;

  std::string attributes() const override;
  bool can_round() const final { return !epilogue.packing; }
  bool takes_bytes(size_t input, const Type& /*type*/) const override {
    return epilogue.has_residual && input == (epilogue.has_bias ? 3 : 2);
  }

  // All but the packing.
  Finish finish_of(const Binding& binding) const;

  const Epilogue epilogue;

 protected:
  void require_count(std::span<const Type> inputs) const;
  Type finished_type(std::span<const Type> inputs, Dim rows, int64_t channels) const;
};

}  // namespace thinbit
