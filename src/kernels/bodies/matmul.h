// Walks a matrix product strip by strip, and finishes each tile with the epilogue.
//
// A strip of weights stays in the L2 cache while all the rows pass by. A few rows decode the
// weights in registers, straight from memory; more rows unpack the strip once.
#pragma once

#include "kernels/bodies/epilogue.h"
#include "kernels/bodies/factors.h"
#include "kernels/bodies/stream.h"
#include "kernels/bodies/tile.h"
#include "kernels/bodies/unpack.h"
#include "kernels/codecs/codecs.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
class MatmulBody {
  using S = Simd<Isa>;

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
      Streamer<Isa, Codec>::run(layout, tile, count, strip_panels, scratch);
      Finisher<Isa, strip>::run(matmul, sums, rows, channel);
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
      Finisher<Isa, strip>::prefetch(matmul, part, channel);
      multiply_tiles<Isa, Codec, false>(tile, part.end - part.begin, strip);
      Finisher<Isa, strip>::run(matmul, tile.sums, part, channel);
      tile.inputs += Isa::tile_rows * tile.input_stride;
    }
  }
};

}  // namespace thinbit
