// Ops that compute each row of their result from the same row of their inputs. They all share one
// step, and any of them can be chained to run on a row while it is in the L1 cache.
#pragma once

#include "ops/step.h"

namespace thinbit {

struct RowCall {
  const Kernels& kernels;
  int64_t row;
  Phase phase;
  const float* first;              // The row of the first input.
  int64_t width;                   // Its columns.
  std::span<const Buffer> others;  // The other inputs.
  float* result;                   // May be `first`, if the op keeps_type().
  float* scratch;                  // Room for `width` floats.
};

class RowOp : public Operator {
 public:
  virtual void apply(const RowCall& call) const noexcept = 0;
  // Whether the result has the type of the first input.
  virtual bool keeps_type() const { return true; }
  virtual bool chains(const Type& /*result*/) const { return true; }

  std::unique_ptr<Step> bind(Binding binding) const override;
  bool follows_rows_of(size_t /*input*/) const final { return true; }
};

// second(first(x, a...), b...), with the inputs x, a..., b.... The first op keeps its type.
class Chain final : public RowOp {
 public:
  Chain(std::shared_ptr<const RowOp> first, size_t first_inputs,
        std::shared_ptr<const RowOp> second)
      : first_(std::move(first)), first_inputs_(first_inputs), second_(std::move(second)) {}

  std::string name() const override { return first_->name() + "+" + second_->name(); }
  Type result_type(std::span<const Type> inputs) const override;
  bool keeps_type() const override { return second_->keeps_type(); }
  void apply(const RowCall& call) const noexcept override;

 private:
  std::shared_ptr<const RowOp> first_;
  size_t first_inputs_;
  std::shared_ptr<const RowOp> second_;
};

}  // namespace thinbit
