// Turns sums into results, in one pass: merges any partials in their order, adds the bias,
// activates, and adds the residual.
#pragma once

#include "kernels/bodies/elementwise.h"
#include "kernels/bodies/pack.h"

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
  [[gnu::flatten, gnu::noinline]] static void run_strip(const Finish& given,
                                                        const float* __restrict sums,
                                                        int64_t stride, Range rows,
                                                        int64_t channel) {
    const Range columns = columns_of(given, {channel, channel + Strip});
    const int64_t count = columns.end - columns.begin;
    // With constants for the usual cases, their loops are unrolled and free of tests.
    const auto run = [&](Activation activation, bool is_gated, const float* bias, int64_t width) {
      Finish finish = given;
      finish.activation = activation;
      finish.is_gated = is_gated;
      finish.bias = bias;
      finish_rows(finish, {sums, stride}, rows, {columns.begin, columns.begin + width});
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

  static void reduce(const Partials& partials, const Finish& finish, Range rows) noexcept {
    if (finish.packing == nullptr) return reduce_rows(partials, finish, rows);
    alignas(64) float results[max_packed_results];
    Finish unpacked = finish;
    unpacked.output = results;
    unpacked.output_stride = 0;
    Partials row_partials = partials;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      reduce_rows(row_partials, unpacked, {row, row + 1});
      PackBody<Isa>::run(*finish.packing, results,
                         reinterpret_cast<std::byte*>(finish.output + row * finish.output_stride));
      row_partials.sums += partials.row_stride;
    }
  }

 private:
  THINBIT_INLINE static Range columns_of(const Finish& finish, Range channels) {
    const int shift = finish.is_gated ? 1 : 0;
    return {channels.begin >> shift, S::least(channels.end >> shift, finish.columns)};
  }

  [[gnu::flatten, gnu::noinline]] static void reduce_rows(const Partials& partials,
                                                          const Finish& given, Range rows) {
    Elementwise<Isa>::with_activation(given.activation, [&](Activation activation) {
      Finish finish = given;
      finish.activation = activation;
      finish_rows(finish, partials, rows, {0, finish.columns});
    });
  }

  // The sums and the bias start at the first column's channel.
  THINBIT_INLINE static void finish_rows(const Finish finish, Partials partials, Range rows,
                                         Range columns) {
    for (int64_t row = rows.begin; row < rows.end; ++row, partials.sums += partials.row_stride) {
      S::sweep(columns.end - columns.begin, [&](int64_t offset, int64_t count) {
        const auto biased = [&](int64_t at) {
          Floats sum = S::load(partials.sums + at, count);
          for (int64_t i = 1; i < partials.count; ++i) {
            sum += S::load(partials.sums + i * partials.stride + at, count);
          }
          return finish.bias == nullptr ? sum : sum + S::load(finish.bias + at, count);
        };
        const int64_t at = finish.is_gated ? offset + (offset & -panel_channels) : offset;
        Floats result = Elementwise<Isa>::activated(finish.activation, biased(at));
        if (finish.is_gated) result *= biased(at + panel_channels);
        const int64_t column = columns.begin + offset;
        if (finish.residual != nullptr) {
          result += S::load(finish.residual + row * finish.residual_stride + column, count);
        }
        S::store(finish.output + row * finish.output_stride + column, result, count);
      });
    }
  }
};

}  // namespace thinbit
