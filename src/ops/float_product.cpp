#include "ops/float_product.h"

#include <algorithm>
#include <cstring>

namespace thinbit {
namespace {

constexpr int64_t block_rows = 60;

void copy_line(const float* from, int64_t step, int64_t count, float* to) {
  if (step == 1) {
    std::copy_n(from, count, to);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
  }
}

}  // namespace

int64_t FloatProduct::scratch_bytes(int64_t depth, int64_t columns) {
  const PanelLayout layout({Encoding::f32}, depth);
  return layout.matrix_bytes(columns) + block_rows * odd_lines(layout.packed_row_bytes);
}

FloatProduct::FloatProduct(const Kernels& kernels, const FloatMatrix& right,
                           std::byte* scratch) noexcept
    : kernels_(kernels),
      layout_({Encoding::f32}, right.rows),
      panels_(scratch),
      inputs_(reinterpret_cast<float*>(scratch + layout_.matrix_bytes(right.columns))) {
  std::memset(panels_, 0, layout_.matrix_bytes(right.columns));
  for (int64_t first = 0; first < right.columns; first += panel_channels) {
    auto* const panel =
        reinterpret_cast<float*>(panels_ + first / panel_channels * layout_.panel_bytes);
    for (int64_t k = 0; k < right.rows; ++k) {
      copy_line(right.row(k) + first * right.step, right.step,
                std::min(panel_channels, right.columns - first), panel + k * panel_channels);
    }
  }
}

void FloatProduct::multiply(const FloatMatrix& left, const FloatMatrix& result,
                            bool adds) const noexcept {
  const int64_t stride = odd_lines(layout_.packed_row_bytes);
  for (int64_t first = 0; first < left.rows; first += block_rows) {
    const int64_t count = std::min(block_rows, left.rows - first);
    for (int64_t row = 0; row < count; ++row) {
      float* const inputs = inputs_ + row * stride / int64_t{sizeof(float)};
      copy_line(left.row(first + row), left.step, left.columns, inputs);
      std::fill(inputs + left.columns, inputs + layout_.padded_inputs, 0);
    }
    const Operand output{result.row(first), result.stride};
    kernels_.matmul(
        {layout_,
         panels_,
         reinterpret_cast<std::byte*>(inputs_),
         stride,
         {0, layout_.padded_inputs},
         {.residual = adds ? output : Operand{}, .output = output, .columns = result.columns}},
        {0, count}, {0, result.columns}, nullptr);
  }
}

}  // namespace thinbit
