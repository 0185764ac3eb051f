// Turns sums into results, in one pass: merges any partials in their order, adds the bias,
// activates, and adds the residual.
#pragma once

#include "kernels/bodies/elementwise.h"

namespace thinbit {

template <class Isa>
class Finisher {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  // The rows of a result are too far apart for the CPU to foresee.
  template <int64_t Strip>
  THINBIT_INLINE static void prefetch_strip(const Finish& finish, Range rows, int64_t channel) {
    const Range columns = columns_of(finish, {channel, channel + Strip});
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; column += panel_channels) {
        __builtin_prefetch(finish.output + row * finish.output_stride + column, 1);
        if (finish.residual != nullptr) {
          __builtin_prefetch(finish.residual + row * finish.residual_stride + column);
        }
      }
    }
  }

  // For the sums of a tile, which start at its first row and channel.
  template <int64_t Strip>
  [[gnu::noinline]] static void run_strip(const Finish& given, const float* __restrict sums,
                                          int64_t stride, Range rows, int64_t channel) {
    const Range columns = columns_of(given, {channel, channel + Strip});
    const int64_t count = columns.end - columns.begin;
    // With constants for the usual cases, their loops are unrolled and free of tests.
    const auto run = [&](Activation activation, bool is_gated, const float* bias,
                         int64_t width) THINBIT_LAMBDA {
      Finish finish = starting_at(given, rows.begin, columns.begin);
      finish.activation = activation;
      finish.is_gated = is_gated;
      finish.bias = bias;
      finish_rows<1>(finish, {sums, stride}, {0, rows.end - rows.begin}, {0, width});
    };
    const float* const bias = given.bias == nullptr ? nullptr : given.bias + channel;
    if (bias == nullptr && count == Strip && given.activation == Activation::none) {
      return run(Activation::none, false, nullptr, Strip);
    }
    if (bias == nullptr && count == Strip / 2 && given.is_gated &&
        given.activation == Activation::silu) {
      return run(Activation::silu, true, nullptr, Strip / 2);
    }
    run(given.activation, given.is_gated, bias, count);
  }

  THINBIT_INLINE static Finish starting_at(Finish finish, int64_t row, int64_t column) {
    finish.output += row * finish.output_stride + column;
    if (finish.residual != nullptr) finish.residual += row * finish.residual_stride + column;
    return finish;
  }

  template <int Rows>
  THINBIT_INLINE static void finish_rows(const Finish finish, const Partials partials, Range rows,
                                         Range columns) {
    for (int64_t row = rows.begin; row < rows.end; row += Rows) {
      S::sweep(columns.end - columns.begin, [&](int64_t offset, int64_t count) THINBIT_LAMBDA {
        finish_block<Rows, 1>(finish, partials, row, columns.begin + offset, count);
      });
    }
  }

  // Each vector has `count` lanes in use.
  template <int Rows, int Vectors>
  THINBIT_INLINE static void finish_block(const Finish& finish, const Partials& partials,
                                          int64_t row, int64_t column, int64_t count) {
    using Block = Floats[Rows * Vectors];
    // Calls body(index in the block, address), for a matrix that starts at the block's column.
    const auto each = [&](auto* matrix, int64_t stride, auto body) THINBIT_LAMBDA {
      THINBIT_UNROLL
      for (int64_t i = 0; i < int64_t{Rows} * Vectors; ++i) {
        body(i, matrix + (row + i / Vectors) * stride + i % Vectors * Isa::lanes);
      }
    };
    const auto add = [&](const float* matrix, int64_t stride, Block& sums) THINBIT_LAMBDA {
      each(matrix, stride, [&](int64_t i, const float* at) { sums[i] += S::load(at, count); });
    };
    const auto add_up = [&](int64_t channel, Block& sums) THINBIT_LAMBDA {
      const float* partial = partials.sums + channel;
      each(partial, partials.row_stride,
           [&](int64_t i, const float* at) { sums[i] = S::load(at, count); });
      _Pragma("GCC unroll 1") for (int64_t left = partials.count; left > 1; --left) {
        add(partial += partials.stride, partials.row_stride, sums);
      }
      if (finish.bias != nullptr) add(finish.bias + channel, 0, sums);
    };
    const int64_t channel = finish.is_gated ? column + (column & -panel_channels) : column;
    Block results;
    add_up(channel, results);
    THINBIT_UNROLL
    for (Floats& result : results) result = Elementwise<Isa>::activated(finish.activation, result);
    if (finish.is_gated) {
      Block factors;
      add_up(channel + panel_channels, factors);
      for (int i = 0; i < Rows * Vectors; ++i) results[i] *= factors[i];
    }
    if (finish.residual != nullptr) add(finish.residual + column, finish.residual_stride, results);
    each(finish.output + column, finish.output_stride,
         [&](int64_t i, float* at) { S::store(at, results[i], count); });
  }

 private:
  THINBIT_INLINE static Range columns_of(const Finish& finish, Range channels) {
    const int shift = finish.is_gated ? 1 : 0;
    return {channels.begin >> shift, S::least(channels.end >> shift, finish.columns)};
  }
};

}  // namespace thinbit
