// Ops on each element, or on each row as a whole.
#pragma once

#include "ops/row_op.h"

namespace thinbit {

// Its second input is like the first, or is one constant row.
class Binary : public RowOp {
 public:
  Type result_type(std::span<const Type> inputs) const override;
};

class Add final : public Binary {
 public:
  std::string name() const override { return "Add"; }
  void apply(const RowCall& call) const noexcept override;
};

class Mul final : public Binary {
 public:
  std::string name() const override { return "Mul"; }
  void apply(const RowCall& call) const noexcept override;
};

std::string activation_name(Activation kind);

class Activate final : public RowOp {
 public:
  explicit Activate(Activation activation) : kind(activation) {}
  std::string name() const override { return activation_name(kind); }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;

  const Activation kind;
};

// (x, weight). Each run of columns as long as the weight, such as a head, is normalized by itself.
class RmsNorm final : public RowOp {
 public:
  explicit RmsNorm(float added_to_mean) : epsilon(added_to_mean) {}
  std::string name() const override { return "RmsNorm"; }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;

  const float epsilon;
};

}  // namespace thinbit
