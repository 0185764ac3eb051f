// Products with constant weights.
#pragma once

#include "ops/product.h"
#include "ops/row_op.h"

namespace thinbit {

// What a Linear does to its sums before it stores them. In simple ops, it is
//
//   y = Linear(x, weights)
//   y = Add(y, bias)                                       if has_bias
//   y = Mul(Activate(even panels of y), odd panels of y)   if there is a gate
//   y = Activate(y)                                        or if there is an activation
//   y = Add(y, residual)                                   if has_residual
//   y = Pack(y)                                            if there is a packing
struct Epilogue {
  bool has_bias = false;
  Activation gate = Activation::none;
  bool has_residual = false;
  Activation activation = Activation::none;
  std::optional<Packing> packing = std::nullopt;

  // Whether nothing follows the bias, so that the columns are still the weights' channels.
  bool is_affine() const {
    return gate == Activation::none && activation == Activation::none && !has_residual && !packing;
  }
};

using Schedules = std::array<Schedule, phase_count>;

// (x, weights [channels, inputs], bias if any, residual if any). It runs only on a packed x.
class Linear final : public Operator {
 public:
  explicit Linear(const Epilogue& fused = {}, const Schedules& by_phase = {})
      : epilogue(fused), schedules(by_phase) {}
  std::string name() const override { return "Linear"; }
  std::string attributes() const override;
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool follows_rows_of(size_t /*input*/) const override { return true; }

  const Epilogue epilogue;
  const Schedules schedules;
};

// Puts rows into the form that the weights of their phase multiply with.
class Pack final : public RowOp {
 public:
  Pack(const Packing& packing, int64_t columns)
      : layouts_{{{packing[prompt_phase], columns}, {packing[generated_phase], columns}}} {}
  std::string name() const override { return "Pack"; }
  Type result_type(std::span<const Type> inputs) const override;
  bool keeps_type() const override { return false; }
  void apply(const RowCall& call) const noexcept override;

 private:
  std::array<PanelLayout, phase_count> layouts_;
};

}  // namespace thinbit
