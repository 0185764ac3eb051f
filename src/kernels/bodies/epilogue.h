// Turns sums into results, in one pass: merges any partials in their order, adds the bias,
// activates, adds the residual, and rounds to a grid.
#pragma once

#include "kernels/bodies/activations.h"
#include "kernels/bodies/operands.h"

namespace thinbit {

template <class Isa>
class Finisher {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;

 public:
  // The rows of a result are too far apart for the CPU to foresee.
  template <int64_t Strip>
  THINBIT_INLINE static void prefetch_strip(const Finish& finish, Range rows, int64_t channel) {
    const Range columns = columns_of(finish, {channel, channel + Strip});
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; column += panel_channels) {
        __builtin_prefetch(address(finish.output, row, column), 1);
        if (finish.residual.data != nullptr)
          __builtin_prefetch(address(finish.residual, row, column));
      }
    }
  }

  // For the sums of a tile, which start at its first row and channel.
  template <int64_t Strip>
  [[gnu::noinline]] static void run_strip(const Finish& given, const float* __restrict sums,
                                          int64_t stride, Range rows, int64_t channel) {
    const Range columns = columns_of(given, {channel, channel + Strip});
    // With constants for the usual cases of language models, their loops are free of tests.
    const auto run_plain = [&](Activation activation, int64_t width) THINBIT_LAMBDA {
      Finish finish = of_floats(given, activation);
      finish.is_gated = activation != Activation::none;
      finish.bias = nullptr;
      const Source source{{sums, stride}, rows.begin, channel};
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        THINBIT_UNROLL
        for (int64_t offset = 0; offset < width; offset += Isa::lanes) {
          run_block<1, 1>(finish, source, row, columns.begin + offset, Isa::lanes);
        }
      }
    };
    if (given.bias == nullptr && is_of_floats(given)) {
      const int64_t count = columns.end - columns.begin;
      if (count == Strip && given.activation == Activation::none)
        return run_plain(Activation::none, Strip);
      if (count == Strip / 2 && given.is_gated && given.activation == Activation::silu) {
        return run_plain(Activation::silu, Strip / 2);
      }
    }
    run(given, {sums, stride}, rows, {channel, channel + Strip});
  }

  // For any case. The sums start at the first row and channel.
  [[gnu::noinline]] static void run(const Finish& finish, const Partials& partials, Range rows,
                                    Range channels) {
    const Source source{partials, rows.begin, channels.begin};
    const Range columns = columns_of(finish, channels);
    const int64_t middle = rows.end - (rows.end - rows.begin) % Isa::tile_rows;
    run_rows<Isa::tile_rows>(finish, source, {rows.begin, middle}, columns);
    run_rows<1>(finish, source, {middle, rows.end}, columns);
  }

  // Where the partials' first sum belongs.
  struct Source {
    Partials partials;
    int64_t row = 0;
    int64_t channel = 0;
  };

  THINBIT_INLINE static bool is_of_floats(const Finish& finish) {
    return finish.output.scales == nullptr && finish.residual.scales == nullptr &&
           finish.scales == nullptr && !finish.activates_last;
  }
  // Tells the compiler that, and the activation.
  THINBIT_INLINE static Finish of_floats(const Finish& finish, Activation activation) {
    return {.bias = finish.bias,
            .activation = activation,
            .residual = {finish.residual.data, finish.residual.stride},
            .output = {finish.output.data, finish.output.stride},
            .columns = finish.columns};
  }

  THINBIT_INLINE static std::byte* address(const Operand& operand, int64_t row, int64_t column) {
    return static_cast<std::byte*>(operand.data) +
           (row * operand.stride + column) * (operand.scales == nullptr ? 4 : 1);
  }

  template <int Rows>
  THINBIT_INLINE static void run_rows(const Finish& finish, const Source& source, Range rows,
                                      Range columns) {
    for (int64_t row = rows.begin; row < rows.end; row += Rows) {
      S::sweep(columns.end - columns.begin, [&](int64_t offset, int64_t count) THINBIT_LAMBDA {
        run_block<Rows, 1>(finish, source, row, columns.begin + offset, count);
      });
    }
  }

  // Each vector has `count` lanes in use.
  template <int Rows, int Vectors>
  THINBIT_INLINE static void run_block(const Finish& finish, const Source& source, int64_t row,
                                       int64_t column, int64_t count) {
    const int64_t channel = finish.is_gated ? column + (column & -panel_channels) : column;
    Floats results[Vectors * Rows];
    const auto add_residual = [&]() THINBIT_LAMBDA {
      if (finish.residual.data == nullptr) return;
      THINBIT_UNROLL
      for (int64_t v = 0; v < Vectors; ++v) {
        Columns<Isa>(finish.residual, column + v * Isa::lanes, count)
            .template load<Rows>(row, [&](int64_t r, Floats x) { results[v * Rows + r] += x; });
      }
    };
    add_up<Rows, Vectors>(finish, source, row, channel, count, results);
    if (finish.activates_last) add_residual();
    Activator<Isa>::run(finish.activation, results);
    if (finish.is_gated) {
      Floats factors[Vectors * Rows];
      add_up<Rows, Vectors>(finish, source, row, channel + panel_channels, count, factors);
      THINBIT_UNROLL
      for (int i = 0; i < Vectors * Rows; ++i) results[i] *= factors[i];
    }
    if (!finish.activates_last) add_residual();
    THINBIT_UNROLL
    for (int64_t v = 0; v < Vectors; ++v) {
      Columns<Isa>(finish.output, column + v * Isa::lanes, count)
          .template store<Rows>(row, results + v * Rows);
    }
  }

 private:
  THINBIT_INLINE static Range columns_of(const Finish& finish, Range channels) {
    const int shift = finish.is_gated ? 1 : 0;
    return {channels.begin >> shift, S::least(channels.end >> shift, finish.columns)};
  }

  template <int Rows, int Vectors>
  THINBIT_INLINE static void add_up(const Finish& finish, const Source& source, int64_t row,
                                    int64_t channel, int64_t count, Floats* sums) {
    // Calls body(sum, row, first lane).
    const auto each = [&](auto body) THINBIT_LAMBDA {
      THINBIT_UNROLL
      for (int64_t i = 0; i < int64_t{Rows} * Vectors; ++i)
        body(sums[i], i % Rows, i / Rows * Isa::lanes);
    };
    const auto [first, stride, partials, partial_stride] = source.partials;
    const float* partial = first + (row - source.row) * stride + (channel - source.channel);
    const int64_t step = stride;
    each(
        [&](Floats& sum, int64_t r, int64_t at) { sum = S::load(partial + r * step + at, count); });
    _Pragma("GCC unroll 1") for (int64_t left = partials; left > 1; --left) {
      partial += partial_stride;
      each([&](Floats& sum, int64_t r, int64_t at) {
        sum += S::load(partial + r * step + at, count);
      });
    }
    if (finish.scales != nullptr) {
      each([&](Floats& sum, int64_t, int64_t at) {
        sum = S::to_floats(Ints(sum) -
                           S::template load<Ints>(finish.zero_sums + channel + at, count)) *
              S::load(finish.scales + channel + at, count);
      });
    }
    if (finish.bias != nullptr) {
      each([&](Floats& sum, int64_t, int64_t at) {
        sum += S::load(finish.bias + channel + at, count);
      });
    }
  }
};

}  // namespace thinbit
