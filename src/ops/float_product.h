// Multiplies matrices of floats that are not packed beforehand, and may lie in any order.
#pragma once

#include "kernels/kernels.h"

namespace thinbit {

struct FloatMatrix {
  float* row(int64_t index) const { return data + index * stride; }
  FloatMatrix transposed() const { return {data, columns, rows, step, stride}; }
  FloatMatrix part(Range down, Range across) const {
    return {row(down.begin) + across.begin * step, down.end - down.begin, across.end - across.begin,
            stride, step};
  }

  float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;  // From row to row, in floats.
  int64_t step = 1;    // From column to column.
};

// Packs the right factor into scratch memory, for any number of left ones.
class FloatProduct {
 public:
  static int64_t scratch_bytes(int64_t depth, int64_t columns);
  FloatProduct(const Kernels& kernels, const FloatMatrix& right, std::byte* scratch) noexcept;

  // The result has a step of 1.
  void multiply(const FloatMatrix& left, const FloatMatrix& result, bool adds) const noexcept;

 private:
  const Kernels& kernels_;
  PanelLayout layout_;
  std::byte* panels_;
  float* inputs_;
};

}  // namespace thinbit
