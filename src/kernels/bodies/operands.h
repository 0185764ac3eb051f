// Loads and stores the vectors of an Operand.
#pragma once

#include "kernels/finish.h"
#include "kernels/vectors.h"

namespace thinbit {

// A vector of `count` columns, in any row. It reads the grid once for all rows.
template <class Isa>
class Columns {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  THINBIT_INLINE Columns(const Operand& operand, int64_t column, int64_t count)
      : operand_(operand), column_(column), count_(count) {}

  // Calls take(i, values) for the rows from `row` on.
  template <int Rows, class Take>
  THINBIT_INLINE void load(int64_t row, Take take) const {
    const int64_t stride = operand_.stride;
    if (operand_.scales == nullptr) {
      const float* const first = at<float>(row);
      THINBIT_UNROLL
      for (int64_t i = 0; i < Rows; ++i) take(i, S::load(first + i * stride, count_));
      return;
    }
    const uint8_t* const first = at<uint8_t>(row);
    const Floats scales = S::load(operand_.scales + column_, count_);
    const Floats zeros = S::load(operand_.zeros + column_, count_);
    THINBIT_UNROLL
    for (int64_t i = 0; i < Rows; ++i) {
      take(i, (S::to_floats(S::load_bytes(first + i * stride, count_)) - zeros) * scales);
    }
  }
  THINBIT_INLINE Floats load(int64_t row) const {
    Floats result;
    load<1>(row, [&](int64_t, Floats values) { result = values; });
    return result;
  }

  // A NaN becomes the byte 0.
  template <int Rows>
  THINBIT_INLINE void store(int64_t row, const Floats* values) const {
    const int64_t stride = operand_.stride;
    if (operand_.scales == nullptr) {
      float* const first = at<float>(row);
      THINBIT_UNROLL
      for (int64_t i = 0; i < Rows; ++i) S::store(first + i * stride, values[i], count_);
      return;
    }
    uint8_t* const first = at<uint8_t>(row);
    const Floats inverses = S::load(operand_.inverses + column_, count_);
    // The zero point comes after the rounding, as in ONNX, so it cannot change which tie is even.
    const auto zeros = S::integer_in(S::load(operand_.zeros + column_, count_) + S::rounder);
    const Floats lowest = S::rounder - S::to_floats(zeros);
    THINBIT_UNROLL
    for (int64_t i = 0; i < Rows; ++i) {
      const Floats shifted = Isa::fma(values[i], inverses, S::splat(S::rounder));
      const Floats clamped = S::least(S::greatest(shifted, lowest), lowest + 255);
      S::store_bytes(first + i * stride, typename Isa::Ints(clamped) + zeros, count_);
    }
  }

 private:
  template <class T>
  THINBIT_INLINE T* at(int64_t row) const {
    return static_cast<T*>(operand_.data) + row * operand_.stride + column_;
  }

  const Operand& operand_;
  int64_t column_;
  int64_t count_;
};

}  // namespace thinbit
