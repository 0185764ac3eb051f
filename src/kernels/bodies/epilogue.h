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
    const auto fetch = [&]<int IsWritten>(const Operand& operand) THINBIT_LAMBDA {
      const int64_t bytes = operand.scales == nullptr ? 4 : 1;
      const std::byte* at = address(operand, rows.begin, columns.begin);
      _Pragma("GCC unroll 1") for (int64_t left = rows.end - rows.begin; left > 0;
                                   --left, at += operand.stride * bytes) {
        __builtin_prefetch(at, IsWritten);
        if (bytes == 1) continue;
        for (int64_t i = panel_channels; i < columns.end - columns.begin; i += panel_channels)
          __builtin_prefetch(at + 4 * i, IsWritten);
      }
    };
    fetch.template operator()<1>(finish.output);
    if (finish.residual.data != nullptr) fetch.template operator()<0>(finish.residual);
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

  // For any case, and best for a few dozen rows. The sums start at the first row and channel.
  [[gnu::noinline]] static void run(const Finish& given, const Partials& partials, Range rows,
                                    Range channels) {
    Range columns = columns_of(given, channels);
    const Source source{partials, rows.begin, channels.begin};
    if (const Usual usual = partials.count == 1 ? usual_case(given) : nullptr) {
      const int64_t end = columns.end - (columns.end - columns.begin) % Isa::lanes;
      usual(given, source, rows, {columns.begin, end});
      columns.begin = end;
    }
    if (columns.begin < columns.end) run_any(given, source, rows, columns);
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
    Lanes lanes[Vectors];
    THINBIT_UNROLL
    for (int64_t v = 0; v < Vectors; ++v) lanes[v] = {finish, column + v * Isa::lanes, count};
    run_lanes<Rows>(finish, source, row, lanes);
  }

 private:
  // What a vector of columns needs in every row.
  struct Lanes {
    Lanes() = default;
    THINBIT_INLINE Lanes(const Finish& finish, int64_t column, int64_t lane_count)
        : channel(finish.is_gated ? column + (column & -panel_channels) : column),
          count(lane_count),
          residual(finish.residual, column, count),
          output(finish.output, column, count) {
      if (finish.scales != nullptr) scales = S::load(finish.scales + channel, count);
      if (finish.bias != nullptr) bias = S::load(finish.bias + channel, count);
    }

    int64_t channel = 0;
    int64_t count = 0;
    Columns<Isa> residual;
    Columns<Isa> output;
    Floats scales{};
    Floats bias{};
  };

  THINBIT_INLINE static void run_down(const Finish& finish, const Source& source, Range rows,
                                      int64_t column, int64_t count) {
    const Lanes lanes[1] = {{finish, column, count}};
    int64_t row = rows.begin;
    for (; row + Isa::tile_rows <= rows.end; row += Isa::tile_rows)
      run_lanes<Isa::tile_rows>(finish, source, row, lanes);
    _Pragma("GCC unroll 1") for (; row < rows.end; ++row) run_lanes<1>(finish, source, row, lanes);
  }

  [[gnu::noinline]] static void run_any(const Finish& given, const Source& source, Range rows,
                                        Range columns) {
    const Finish finish = given;
    S::sweep(columns.end - columns.begin, [&](int64_t offset, int64_t count) THINBIT_LAMBDA {
      run_down(finish, source, rows, columns.begin + offset, count);
    });
  }

  // The usual cases of graphs, on whole vectors. With constants, their loops are free of tests.
  template <Activation Kind, bool HasResidual, bool HasIntegers, bool WritesBytes>
  static void run_usual(const Finish& given, const Source& from, Range rows, Range columns) {
    Finish finish = given;
    finish.activation = Kind;
    finish.is_gated = false;
    finish.activates_last = true;
    finish.bias = S::known(given.bias, true);
    finish.residual.data = S::known(given.residual.data, HasResidual);
    finish.residual.scales = HasResidual ? given.residual.scales : nullptr;
    finish.scales = S::known(given.scales, HasIntegers);
    finish.output.scales = S::known(given.output.scales, WritesBytes);
    const Source source{{from.partials.sums, from.partials.row_stride}, from.row, from.channel};
    _Pragma("GCC unroll 1") for (int64_t at = columns.begin; at < columns.end; at += Isa::lanes) {
      run_down(finish, source, rows, at, Isa::lanes);
    }
  }

  using Usual = void (*)(const Finish&, const Source&, Range, Range);

  template <Activation Kind, bool HasResidual = false>
  THINBIT_INLINE static Usual usual_with(const Finish& finish) {
    const bool writes_bytes = finish.output.scales != nullptr;
    if (finish.scales == nullptr) {
      return writes_bytes ? run_usual<Kind, HasResidual, false, true>
                          : run_usual<Kind, HasResidual, false, false>;
    }
    return writes_bytes ? run_usual<Kind, HasResidual, true, true>
                        : run_usual<Kind, HasResidual, true, false>;
  }

  // Null for any other.
  THINBIT_INLINE static Usual usual_case(const Finish& finish) {
    using enum Activation;
    if (finish.is_gated || finish.bias == nullptr) return nullptr;
    if (finish.residual.data != nullptr) {
      if (finish.activation == none) return usual_with<none, true>(finish);
      return finish.activation == relu && finish.activates_last ? usual_with<relu, true>(finish)
                                                                : nullptr;
    }
    switch (finish.activation) {
      case none:
        return usual_with<none>(finish);
      case relu:
        return usual_with<relu>(finish);
      case relu6:
        return usual_with<relu6>(finish);
      case hard_swish:
        return usual_with<hard_swish>(finish);
      case rough_silu:
        return usual_with<rough_silu>(finish);
      case rough_gelu:
        return usual_with<rough_gelu>(finish);
      default:
        return nullptr;
    }
  }

  THINBIT_INLINE static Range columns_of(const Finish& finish, Range channels) {
    const int shift = finish.is_gated ? 1 : 0;
    return {channels.begin >> shift, S::least(channels.end >> shift, finish.columns)};
  }

  template <int Count, class Body>
  THINBIT_INLINE static void each(Body body) {
    THINBIT_UNROLL
    for (int64_t i = 0; i < Count; ++i) body(i);
  }

  template <int Rows, int Vectors>
  THINBIT_INLINE static void run_lanes(const Finish& finish, const Source& source, int64_t row,
                                       const Lanes (&lanes)[Vectors]) {
    constexpr int size = Vectors * Rows;
    Floats results[size];
    const auto add_residual = [&]() THINBIT_LAMBDA {
      if (finish.residual.data == nullptr) return;
      each<Vectors>([&](int64_t v) THINBIT_LAMBDA {
        lanes[v].residual.template load<Rows>(
            row, [&](int64_t r, Floats x) { results[v * Rows + r] += x; });
      });
    };
    add_up<Rows>(source, row, lanes[0].channel, lanes[0].count, results);
    if (finish.scales != nullptr) {
      each<size>([&](int64_t i) {
        results[i] =
            Isa::fma(S::to_floats(Ints(results[i])), lanes[i / Rows].scales, lanes[i / Rows].bias);
      });
    } else if (finish.bias != nullptr) {
      each<size>([&](int64_t i) { results[i] += lanes[i / Rows].bias; });
    }
    if (finish.activates_last) add_residual();
    Activator<Isa>::run(finish.activation, results);
    if constexpr (Vectors == 1) {
      if (finish.is_gated) gate(finish, source, row, lanes[0], results);
    }
    if (!finish.activates_last) add_residual();
    each<Vectors>([&](int64_t v) THINBIT_LAMBDA {
      lanes[v].output.template store<Rows>(row, results + v * Rows);
    });
  }

  template <int Rows>
  THINBIT_INLINE static void gate(const Finish& finish, const Source& source, int64_t row,
                                  const Lanes& lanes, Floats (&results)[Rows]) {
    const int64_t channel = lanes.channel + panel_channels;
    Floats factors[Rows];
    add_up<Rows>(source, row, channel, lanes.count, factors);
    if (finish.bias != nullptr)
      each<Rows>([&](int64_t i) { factors[i] += S::load(finish.bias + channel, lanes.count); });
    each<Rows>([&](int64_t i) { results[i] *= factors[i]; });
  }

  template <int Rows, int Size>
  THINBIT_INLINE static void add_up(const Source& source, int64_t row, int64_t channel,
                                    int64_t count, Floats (&sums)[Size]) {
    const Partials& partials = source.partials;
    const float* partial =
        partials.sums + (row - source.row) * partials.row_stride + (channel - source.channel);
    const auto load = [&](int64_t i) THINBIT_LAMBDA {
      return S::load(partial + i % Rows * partials.row_stride + i / Rows * Isa::lanes, count);
    };
    asm("" : "+r"(partial));
    each<Size>([&](int64_t i) THINBIT_LAMBDA { sums[i] = load(i); });
    _Pragma("GCC unroll 1") for (int64_t left = partials.count; left > 1; --left) {
      partial += partials.stride;
      each<Size>([&](int64_t i) THINBIT_LAMBDA { sums[i] += load(i); });
    }
  }
};

}  // namespace thinbit
