// Products of two computed values, for each index of some leading axes. The views find the matrices
// in the inputs, and place those of the result, whose own last axis is dense.
#pragma once

#include "ops/step.h"
#include "tensor/view.h"

namespace thinbit {

class BatchedOp : public Operator {
 public:
  BatchedOp(std::vector<View> input_views, View result_view, int64_t row_length)
      : views(std::move(input_views)), result(std::move(result_view)), columns(row_length) {}
  Type result_type(std::span<const Type> inputs) const final;
  bool needs_dense(size_t input, const Type& type) const final {
    return !views[input].keeps_to_rows(type.columns);
  }
  bool writes_dense() const final { return true; }

  const std::vector<View> views;
  const View result;
  const int64_t columns;
};

// [..., m, k] x [..., k, n]
class BatchMatmul final : public BatchedOp {
 public:
  using BatchedOp::BatchedOp;
  std::string name() const override { return "BatchMatmul"; }
  std::unique_ptr<Step> bind(Binding binding) const override;
};

// (queries [..., m, d], keys [..., n, d], values [..., n, d], and any mask [..., m, n]) ->
// softmax(scale x queries x keys + mask) x values. All their last axes are dense.
class BatchAttention final : public BatchedOp {
 public:
  BatchAttention(std::vector<View> input_views, View result_view, int64_t row_length,
                 float score_scale, Encoding computed_in = Encoding::f32)
      : BatchedOp(std::move(input_views), std::move(result_view), row_length),
        scale(score_scale),
        encoding(computed_in) {}
  std::string name() const override { return "Attention"; }
  std::unique_ptr<Step> bind(Binding binding) const override;

  const float scale;
  const Encoding encoding;  // As for a KV cache.
};

}  // namespace thinbit
