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
  using Ints = typename Isa::Ints;

 public:
  Columns() = default;
  THINBIT_INLINE Columns(const Operand& operand, int64_t column, int64_t count)
      : data_(operand.data),
        stride_(operand.stride),
        column_(column),
        count_(count),
        has_grid_(operand.scales != nullptr) {
    if (!has_grid_) return;
    scales_ = S::load(operand.scales + column, count);
    zeros_ = S::load(operand.zeros + column, count);
    inverses_ = S::load(operand.inverses + column, count);
  }

  // Calls take(i, values) for the rows from `row` on.
  template <int Rows, class Take>
  THINBIT_INLINE void load(int64_t row, Take take) const {
    if (has_grid_) {
      each<Rows, uint8_t>(row, [&](int64_t i, const uint8_t* at) THINBIT_LAMBDA {
        take(i, (S::to_floats(S::load_bytes(at, count_)) - zeros_) * scales_);
      });
    } else {
      each<Rows, float>(
          row, [&](int64_t i, const float* at) THINBIT_LAMBDA { take(i, S::load(at, count_)); });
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
    if (!has_grid_) {
      return each<Rows, float>(
          row, [&](int64_t i, float* at) THINBIT_LAMBDA { S::store(at, values[i], count_); });
    }
    // The zero point comes after the rounding, as in ONNX, so it cannot change which tie is even.
    const Floats lowest = S::rounder - zeros_;
    each<Rows, uint8_t>(row, [&](int64_t i, uint8_t* at) THINBIT_LAMBDA {
      const Floats shifted = Isa::fma(values[i], inverses_, S::splat(S::rounder));
      S::store_bytes(at, Ints(S::greatest(shifted, lowest)) - Ints(lowest), count_);
    });
  }

 private:
  template <int Rows, class T, class Body>
  THINBIT_INLINE void each(int64_t row, Body body) const {
    T* at = static_cast<T*>(data_) + row * stride_ + column_;
    THINBIT_UNROLL
    for (int64_t i = 0; i < Rows; ++i, at += stride_) {
      // Hidden from the compiler, which would keep a pointer for each row, in memory.
      asm("" : "+r"(at));
      body(i, at);
    }
  }

  void* data_ = nullptr;
  int64_t stride_ = 0;
  int64_t column_ = 0;
  int64_t count_ = 0;
  bool has_grid_ = false;
  Floats scales_{};
  Floats zeros_{};
  Floats inverses_{};
};

}  // namespace thinbit
