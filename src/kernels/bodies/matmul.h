// Walks a matrix product strip by strip, and finishes each tile with the epilogue.
//
// A strip of weights stays in the L2 cache while all the rows pass by. A few rows decode the
// weights in registers, straight from memory; more rows unpack the strip once.
#pragma once

#include "kernels/bodies/elementwise.h"
#include "kernels/bodies/factors.h"
#include "kernels/bodies/tile.h"
#include "kernels/bodies/unpack.h"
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
    with_codec<Isa>(matmul.layout.format, [&]<class Codec>(Codec) {
      for (int64_t channel = channels.begin; channel < channels.end; channel += strip) {
        run_strip<Codec>(matmul, rows, channel, scratch);
      }
    });
  }

 private:
  template <class Codec>
  static void run_strip(const Matmul& matmul, Range rows, int64_t channel, std::byte* scratch) {
    const PanelLayout& layout = matmul.layout;
    const bool has_offsets = layout.format.offsets != Offsets::none;
    const int64_t count = rows.end - rows.begin;
    alignas(64) float sums[Isa::tile_rows * sum_stride];
    Tile tile{.weights = matmul.weights + channel / panel_channels * layout.panel_bytes +
                         layout.codes_offset,
              .panel_bytes = layout.panel_bytes,
              .inputs = matmul.inputs + rows.begin * matmul.input_stride,
              .input_stride = matmul.input_stride,
              .depth = layout.padded_inputs,
              .group = layout.format.group,
              .sums = sums,
              .factors = reinterpret_cast<float*>(scratch),
              .panel_factors = layout.groups * panel_channels * (has_offsets ? 2 : 1),
              .has_offsets = has_offsets};
    if (count <= Codec::streaming_rows) {
      stream<Codec>(layout, tile, count, scratch);
      finish(matmul, sums, rows, channel);
    } else if constexpr (Codec::is_integer) {
      constexpr int64_t panels = tile_panels<Isa, Codec, false>;
      Upcoming next_strip = strip_after(layout, tile, count, panels);
      tile.upcoming = &next_strip;
      scratch = FactorExpander<Isa>::run(layout, tile.weights - layout.codes_offset,
                                         {0, layout.groups}, strip_panels, panels, scratch);
      with_unpacked<Isa, Codec>(layout.format, [&]<class Unpacked>(Unpacked) {
        if constexpr (Unpacked::block_bytes != Codec::block_bytes ||
                      Unpacked::block_inputs != Codec::block_inputs || Unpacked::is_paired) {
          Unpacker<Isa, Codec, Unpacked>::run(tile, strip_panels, scratch);
        }
        run_rows<Unpacked>(matmul, tile, rows, channel);
      });
    } else {
      run_rows<Codec>(matmul, tile, rows, channel);
    }
  }

  // Reads the strip from its first byte to its last.
  template <class Codec>
  THINBIT_INLINE static void stream(const PanelLayout& layout, Tile tile, int64_t rows,
                                    std::byte* scratch) {
    constexpr int64_t panels = Codec::streaming_panels;
    for (int64_t done = 0; done < strip_panels; done += panels) {
      if constexpr (Codec::is_integer) {
        stream_sections<Codec>(layout, tile, rows, scratch);
      } else {
        multiply_tiles<Isa, Codec, true>(tile, rows, panel_channels);
      }
      tile.weights += panels * tile.panel_bytes;
      tile.sums += panels * panel_channels;
    }
  }

  // Memory idles while factors are expanded, unless that is brief and something is on its way. So
  // a panel goes in sections, each of which first fetches as many bytes as its factors have.
  template <class Codec>
  THINBIT_INLINE static void stream_sections(const PanelLayout& layout, Tile tile, int64_t rows,
                                             std::byte* scratch) {
    constexpr int64_t panels = Codec::streaming_panels;
    constexpr int64_t section_groups = 32;
    // Bytes need no decoding, so there is less to cover.
    constexpr int64_t lead = prefetch_bytes / (Codec::block_bytes == 4 * chunk_bytes ? 2 : 1);
    const int64_t section_inputs = section_groups * tile.group;
    const int64_t code_bytes = section_inputs / Codec::block_inputs * Codec::block_bytes;
    const int64_t factor_bytes =
        panels * layout.codes_offset / ((layout.groups - 1) / section_groups + 1);
    const std::byte* const first = tile.weights - layout.codes_offset;
    // Several panels are several streams, so they fetch the next panels, in one.
    const std::byte* ahead =
        panels == 1 ? tile.weights + lead : first + panels * layout.panel_bytes;
    for (int64_t group = 0; group < layout.groups; group += section_groups) {
      for (int64_t line = 0; line < factor_bytes; line += chunk_bytes) {
        __builtin_prefetch(ahead + line);
      }
      const Range groups{group, S::least(group + section_groups, layout.groups)};
      FactorExpander<Isa>::run(layout, first, groups, panels, panels, scratch);
      tile.depth = (groups.end - groups.begin) * tile.group;
      tile.lead = ahead + factor_bytes - tile.weights;
      multiply_tiles<Isa, Codec, true, Codec::streaming_rows>(tile, rows, panels * panel_channels);
      ahead += factor_bytes + panels * code_bytes;
      tile.weights += code_bytes;
      tile.inputs += section_inputs * 4 / Codec::inputs_per_word +
                     section_groups * int64_t{sizeof(GroupFooter)};
      tile.adds_to_sums = true;
    }
  }

  // Past the last strip this is other memory, or none; a prefetch never faults.
  THINBIT_INLINE static Upcoming strip_after(const PanelLayout& layout, const Tile& tile,
                                             int64_t rows, int64_t panels) {
    const int64_t bytes = strip_panels * layout.panel_bytes;
    const int64_t tiles = (rows + Isa::tile_rows - 1) / Isa::tile_rows * strip_panels / panels;
    const std::byte* const next = tile.weights - layout.codes_offset + bytes;
    return {next, next + bytes, bytes / (tiles * layout.groups)};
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

  [[gnu::flatten, gnu::noinline]] static void finish(const Matmul& matmul, const float* sums,
                                                     Range rows, int64_t channel) {
    const Range columns = columns_of(matmul, channel);
    const int64_t count = columns.end - columns.begin;
    // With constants for the usual cases, their loops are unrolled and free of tests.
    const auto run = [&](Activation gate, const float* bias, int64_t width) {
      finish_rows(matmul, sums, rows, {columns.begin, columns.begin + width}, gate, bias);
    };
    const float* const bias = matmul.bias == nullptr ? nullptr : matmul.bias + channel;
    if (bias == nullptr && count == strip) return run(Activation::none, nullptr, strip);
    if (bias == nullptr && count == strip / 2 && matmul.gate == Activation::silu) {
      return run(Activation::silu, nullptr, strip / 2);
    }
    run(matmul.gate, bias, count);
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
