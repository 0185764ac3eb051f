#include "ops/causal_conv.h"

#include <algorithm>

#include "base/sizes.h"

namespace thinbit {
namespace {

class ConvStep final : public Step {
 public:
  explicit ConvStep(Binding binding)
      : history_(binding.inputs[2].type.rows.size),
        width_(binding.result.type.columns),
        binding_(std::move(binding)) {}

  int plan(const Batch& batch) noexcept override {
    const int64_t parts = batch.rows({Symbol::tokens}) < 8 ? 1 : binding_.threads;
    task_columns_ = round_up(divide_up(width_, parts), panel_channels);
    return static_cast<int>(divide_up(width_, task_columns_));
  }

  void run(const Batch& batch, int task, std::byte* /*scratch*/) const noexcept override {
    const Kernels& kernels = *binding_.kernels;
    const int64_t column = task * task_columns_;
    const int64_t count = std::min(task_columns_, width_ - column);
    const float* const newest_tap = binding_.inputs[1].row(0) + history_ * width_ + column;
    for (const Segment& segment : batch.tokens) {
      const auto kept = [&](int64_t position) {
        std::byte* ring = segment.blocks[position / block_tokens] + binding_.inputs[2].block_offset;
        return reinterpret_cast<float*>(ring) + position % history_ * width_ + column;
      };
      for (int64_t i = 0; i < segment.rows; ++i) {
        const int64_t position = segment.position + i;
        const float* x = binding_.inputs[0].row(segment.first_row + i) + column;
        float* y = binding_.result.row(segment.first_row + i) + column;
        kernels.multiply(x, newest_tap, y, count);
        for (int64_t age = 1; age <= std::min(history_, position); ++age) {
          kernels.multiply_add(kept(position - age), newest_tap - age * width_, y, y, count);
        }
        std::copy_n(x, count, kept(position));
      }
    }
  }

 private:
  int64_t history_;
  int64_t width_;
  Binding binding_;
  int64_t task_columns_ = 0;
};

}  // namespace

Type CausalConv::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 3);
  const int64_t columns = inputs[0].columns;
  const Type& state = inputs[2];
  require(state == Type{Element::state, state.rows, columns} && state.rows.size < block_tokens,
          "the state has the wrong size");
  require_floats(inputs[0], {Symbol::tokens}, columns);
  require_floats(inputs[1], {}, (state.rows.size + 1) * columns);
  return inputs[0];
}

std::unique_ptr<Step> CausalConv::bind(Binding binding) const {
  return std::make_unique<ConvStep>(std::move(binding));
}

}  // namespace thinbit
