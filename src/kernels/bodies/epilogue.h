// Turns the sums of a strip of channels into results: adds the bias, gates, and adds the residual.
#pragma once

#include "kernels/bodies/elementwise.h"
#include "kernels/bodies/tile.h"

namespace thinbit {

template <class Isa, int64_t Strip>
class Finisher {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  // The rows of a result are too far apart for the CPU to foresee.
  THINBIT_INLINE static void prefetch(const Matmul& matmul, Range rows, int64_t channel) {
    const Range columns = columns_of(matmul, channel);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; column += panel_channels) {
        __builtin_prefetch(matmul.output + row * matmul.output_stride + column, 1);
        if (matmul.residual != nullptr) {
          __builtin_prefetch(matmul.residual + row * matmul.residual_stride + column);
        }
      }
    }
  }

  [[gnu::flatten, gnu::noinline]] static void run(const Matmul& matmul, const float* sums,
                                                  Range rows, int64_t channel) {
    const Range columns = columns_of(matmul, channel);
    const int64_t count = columns.end - columns.begin;
    // With constants for the usual cases, their loops are unrolled and free of tests.
    const auto finish = [&](Activation gate, const float* bias, int64_t width) {
      finish_rows(matmul, sums, rows, {columns.begin, columns.begin + width}, gate, bias);
    };
    const float* const bias = matmul.bias == nullptr ? nullptr : matmul.bias + channel;
    if (bias == nullptr && count == Strip) return finish(Activation::none, nullptr, Strip);
    if (bias == nullptr && count == Strip / 2 && matmul.gate == Activation::silu) {
      return finish(Activation::silu, nullptr, Strip / 2);
    }
    finish(matmul.gate, bias, count);
  }

 private:
  THINBIT_INLINE static Range columns_of(const Matmul& matmul, int64_t channel) {
    const int shift = matmul.gate == Activation::none ? 0 : 1;
    return {channel >> shift, S::least((channel + Strip) >> shift, matmul.columns)};
  }

  THINBIT_INLINE static void finish_rows(const Matmul matmul, const float* __restrict sums,
                                         Range rows, Range columns, Activation gate,
                                         const float* bias) {
    for (int64_t row = rows.begin; row < rows.end; ++row, sums += sum_stride) {
      float* const output = matmul.output + row * matmul.output_stride;
      const float* const residual =
          matmul.residual == nullptr ? nullptr : matmul.residual + row * matmul.residual_stride;
      S::sweep(columns.end - columns.begin, [&](int64_t offset, int64_t count) {
        const auto biased = [&](int64_t at) {
          const Floats sum = S::load(sums + at);
          return bias == nullptr ? sum : sum + S::load(bias + at, count);
        };
        Floats result;
        if (gate == Activation::none) {
          result = biased(offset);
        } else {
          const int64_t at = offset + (offset & -panel_channels);
          result = Elementwise<Isa>::activated(gate, biased(at)) * biased(at + panel_channels);
        }
        const int64_t column = columns.begin + offset;
        if (residual != nullptr) result += S::load(residual + column, count);
        S::store(output + column, result, count);
      });
    }
  }
};

}  // namespace thinbit
