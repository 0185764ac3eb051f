// Ops that scale each row as a whole.
#pragma once

#include "ops/row_op.h"

namespace thinbit {

// (x, weight). Each run of columns as long as the weight, such as a head, is normalized by itself.
class RmsNorm final : public RowOp {
 public:
  explicit RmsNorm(float added_to_mean) : epsilon(added_to_mean) {}
  std::string name() const override { return "RmsNorm"; }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;

  const float epsilon;
};

// (x, weight, bias)
class LayerNorm final : public RowOp {
 public:
  explicit LayerNorm(float added_to_variance) : epsilon(added_to_variance) {}
  std::string name() const override { return "LayerNorm"; }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;

  const float epsilon;
};

class Softmax final : public RowOp {
 public:
  std::string name() const override { return "Softmax"; }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;
};

}  // namespace thinbit
