// A matrix product whose inputs need no packing: floats, or bytes on a grid.
//
// Such matrices are often narrow, so the last tile has only the panels that it needs.
#pragma once

#include "kernels/bodies/epilogue.h"
#include "kernels/bodies/tile.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa, class Plain>
class DirectBody {
  using S = Simd<Isa>;
  struct Codec : Plain {
    static constexpr bool fetches_ahead = true;
  };
  static constexpr int64_t block_rows = 5 * Isa::tile_rows;

 public:
  static void run(const Matmul& matmul, Range rows, Range channels) {
    const PanelLayout& layout = matmul.layout;
    const int64_t depth = matmul.depth.end - matmul.depth.begin;
    alignas(64) float sums[block_rows * sum_stride];
    for (int64_t channel = channels.begin; channel < channels.end; channel += channel_unit) {
      const Range strip_channels{channel, S::least(channel + channel_unit, channels.end)};
      const int64_t panels = (strip_channels.end - channel + panel_channels - 1) / panel_channels;
      const std::byte* const strip = matmul.weights + channel / panel_channels * layout.panel_bytes;
      Tile tile{.weights = strip + layout.codes_offset,
                .panel_bytes = layout.panel_bytes,
                .inputs = matmul.inputs + rows.begin * matmul.input_stride,
                .input_stride = matmul.input_stride,
                .depth = depth,
                .group = 0,
                .sums = sums};
      skip_inputs<Codec>(tile, matmul.depth.begin, 0);
      // The first tiles fetch the next strip between them.
      const int64_t fetched = depth / Codec::block_inputs * fetch_lines * chunk_bytes;
      const int64_t strip_bytes = channel_unit / panel_channels * layout.panel_bytes;
      tile.lead = strip_bytes;
      for (int64_t first = rows.begin; first < rows.end; first += block_rows) {
        const Range block{first, S::least(first + block_rows, rows.end)};
        for (int64_t row = first; row < block.end; row += Isa::tile_rows) {
          const Range part{row, S::least(row + Isa::tile_rows, rows.end)};
          Finisher<Isa>::template prefetch_strip<channel_unit>(matmul.finish, part, channel);
          tile.sums = sums + (row - first) * sum_stride;
          multiply(tile, part.end - part.begin, panels);
          tile.inputs += Isa::tile_rows * tile.input_stride;
          tile.lead = S::least(tile.lead + fetched, 2 * strip_bytes - fetched);
        }
        Finisher<Isa>::run(matmul.finish, {sums, sum_stride}, block,
                           {channel, channel + panels * panel_channels});
      }
    }
  }

 private:
  template <int Panels = Isa::float_panels>
  THINBIT_INLINE static void multiply(const Tile& tile, int64_t rows, int64_t panels) {
    if constexpr (Panels > 1) {
      if (panels < Panels) return multiply<Panels - 1>(tile, rows, panels);
    }
    multiply_tiles<Isa, Codec, false, Isa::tile_rows, Panels>(tile, rows, panels * panel_channels);
  }
};

}  // namespace thinbit
