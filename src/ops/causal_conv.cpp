#include "ops/causal_conv.h"

#include <algorithm>

#include "base/sizes.h"

namespace thinbit {
namespace {

class ConvStep final : public Step {
 public:
  ConvStep(int64_t taps, Binding binding)
      : history_(taps - 1), width_(binding.result.type.columns), binding_(std::move(binding)) {}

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

int64_t CausalConv::block_bytes(int64_t taps, int64_t columns) {
  return (taps - 1) * columns * int64_t{sizeof(float)};
}

Type CausalConv::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 3);
  const int64_t columns = inputs[0].columns;
  require(taps_ >= 2, "needs two taps or more");
  require_floats(inputs[0], {Symbol::tokens}, columns);
  require_floats(inputs[1], {}, taps_ * columns);
  require(inputs[2].element == Element::state && inputs[2].columns == block_bytes(taps_, columns),
          "the state has the wrong size");
  return inputs[0];
}

std::unique_ptr<Step> CausalConv::bind(Binding binding) const {
  return std::make_unique<ConvStep>(taps_, std::move(binding));
}

}  // namespace thinbit
