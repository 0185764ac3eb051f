// Walks a matrix product strip by strip, and finishes each tile with the epilogue.
//
// A strip of weights stays in the L2 cache while all the rows pass by. A few rows decode the
// weights in registers, straight from memory; more rows unpack the strip to bytes once.
#pragma once

#include "kernels/bodies/elementwise.h"
#include "kernels/bodies/tile.h"
#include "kernels/codecs/codecs.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
class MatmulBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  // A gate needs two panels.
  static constexpr int64_t strip_panels = Isa::float_panels < 2 ? 2 : Isa::float_panels;
  static constexpr int64_t strip = strip_panels * panel_channels;

  static void run(const Matmul& matmul, Range rows, Range channels, std::byte* scratch) noexcept {
    with_codec<Isa>(matmul.layout.format.encoding, [&]<class Codec>(Codec) {
      for (int64_t channel = channels.begin; channel < channels.end; channel += strip) {
        run_strip<Codec>(matmul, rows, channel, scratch);
      }
    });
  }

 private:
  template <class Codec>
  THINBIT_INLINE static void run_strip(const Matmul& matmul, Range rows, int64_t channel,
                                       std::byte* scratch) {
    const PanelLayout& layout = matmul.layout;
    alignas(64) float sums[Isa::tile_rows * sum_stride];
    Tile tile{.weights = matmul.weights + channel / panel_channels * layout.panel_bytes,
              .panel_bytes = layout.panel_bytes,
              .inputs = matmul.inputs + rows.begin * matmul.input_stride,
              .input_stride = matmul.input_stride,
              .depth = layout.padded_inputs,
              .group = layout.format.group,
              .sums = sums};
    if (rows.end - rows.begin <= Isa::tile_rows) {
      multiply_tiles<Isa, Codec, true>(tile, rows.end - rows.begin, strip);
      finish(matmul, sums, rows, channel);
    } else if constexpr (Codec::is_integer) {
      Upcoming next_strip = strip_after(tile, rows.end - rows.begin);
      tile.upcoming = &next_strip;
      if constexpr (Codec::block_bytes != Codec::Unpacked::block_bytes) {
        unpack<Codec>(tile, scratch);
      }
      run_rows<typename Codec::Unpacked>(matmul, tile, rows, channel);
    } else {
      run_rows<Codec>(matmul, tile, rows, channel);
    }
  }

  // Past the last strip this is other memory, or none; a prefetch never faults.
  THINBIT_INLINE static Upcoming strip_after(const Tile& tile, int64_t rows) {
    const int64_t bytes = strip_panels * tile.panel_bytes;
    const int64_t tiles =
        (rows + Isa::tile_rows - 1) / Isa::tile_rows * strip_panels / Isa::integer_panels;
    return {tile.weights + bytes, tile.weights + 2 * bytes,
            bytes / (tiles * tile.depth / tile.group)};
  }

  template <class Codec>
  static void run_rows(const Matmul& matmul, Tile tile, Range rows, int64_t channel) {
    for (int64_t row = rows.begin; row < rows.end; row += Isa::tile_rows) {
      const Range part{row, S::least(row + Isa::tile_rows, rows.end)};
      prefetch_results(matmul, part, channel);
      multiply_tiles<Isa, Codec, false>(tile, part.end - part.begin, strip);
      finish(matmul, tile.sums, part, channel);
      tile.inputs += Isa::tile_rows * tile.input_stride;
    }
  }

  // Writes the strip as int8 panels, and points the tile at those.
  template <class Codec>
  static void unpack(Tile& tile, std::byte* scratch) {
    const std::byte* from = tile.weights;
    std::byte* to = scratch;
    const auto copy_scales = [&] {
      __builtin_memcpy(to, from, chunk_bytes);
      from += chunk_bytes;
      to += chunk_bytes;
    };
    for (int64_t panel = 0; panel < strip_panels; ++panel) {
      copy_scales();
      for (int64_t left = tile.depth; left > 0; left -= int64_t{2} * tile.group) {
        copy_scales();
        for (int64_t inputs = S::least(left, int64_t{2} * tile.group); inputs > 0;
             inputs -= Codec::block_inputs, from += Codec::block_bytes) {
          __builtin_prefetch(from + prefetch_bytes);
          __builtin_prefetch(from + prefetch_bytes + chunk_bytes);
          THINBIT_UNROLL
          for (int step = 0; step < Codec::steps; ++step) {
            THINBIT_UNROLL
            for (int64_t part = 0; part < chunk_bytes; part += Isa::vector_bytes) {
              S::store(to + part, Codec::decode(from + part, step));
            }
            to += chunk_bytes;
          }
        }
      }
    }
    tile.weights = scratch;
    tile.panel_bytes = (to - scratch) / strip_panels;
  }

  THINBIT_INLINE static Range columns_of(const Matmul& matmul, int64_t channel) {
    const int shift = matmul.gate == Activation::none ? 0 : 1;
    return {channel >> shift, S::least((channel + strip) >> shift, matmul.columns)};
  }

  // The rows of a result are too far apart for the CPU to foresee.
  THINBIT_INLINE static void prefetch_results(const Matmul& matmul, Range rows, int64_t channel) {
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

  [[gnu::flatten]] static void finish(const Matmul& matmul, const float* sums, Range rows,
                                      int64_t channel) {
    const Range columns = columns_of(matmul, channel);
    const Activation gate = matmul.gate;
    const float* const bias = matmul.bias;
    for (int64_t row = rows.begin; row < rows.end; ++row, sums += sum_stride) {
      float* const output = matmul.output + row * matmul.output_stride;
      const float* const residual =
          matmul.residual == nullptr ? nullptr : matmul.residual + row * matmul.residual_stride;
      S::sweep(columns.end - columns.begin, [&](int64_t offset, int64_t count) {
        const auto biased = [&](int64_t at) {
          const Floats sum = S::load(sums + at);
          return bias == nullptr ? sum : sum + S::load(bias + channel + at, count);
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
