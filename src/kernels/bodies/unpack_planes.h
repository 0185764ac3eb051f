// Turns a strip of bit planes into panels of bytes, for many rows to take dot products with. So one
// copy of the weights serves both algorithms.
#pragma once

#include "kernels/bodies/tile.h"
#include "kernels/kernels.h"

namespace thinbit {

// `indexes` start the depth that `tile` has, and `slots` are the strip's channels in their piece.
// A byte is its level plus `offset`. Points `tile` at the new panels, and returns their end.
template <class Isa>
[[gnu::noinline]] std::byte* unpack_planes(const PanelLayout& layout, const std::byte* indexes,
                                           Range slots, int offset, Tile& tile, std::byte* to) {
  using S = Simd<Isa>;
  using Words = typename Isa::Words;
  const int64_t bits = layout.bits;
  const int64_t block_bytes = int64_t{layout.format.planes.indexes} * Isa::vector_bytes;
  const int64_t turn_bytes = layout.format.planes.indexes * layout.piece_channels * bits / 2;
  const int64_t panel_bytes = tile.depth * panel_channels;
  const Words lowest = Words{} + (layout.lowest_level + offset) * each_byte;
  const int first_shift = layout.level_step - 1;
  tile.weights = to;
  tile.panel_bytes = panel_bytes;
  for (int64_t slot = slots.begin; slot < slots.end; slot += Isa::vector_bytes) {
    const std::byte* turn = indexes;
    for (std::byte* chunk = to; chunk < to + panel_bytes; turn += turn_bytes) {
      for (int64_t at = 0; at < block_bytes; at += Isa::vector_bytes, chunk += chunk_bytes) {
        Words bytes[4] = {lowest, lowest, lowest, lowest};
        for (int plane = 0; plane < bits; ++plane) {
          const int64_t half = slot / Isa::vector_bytes * bits + plane;
          const Words nibbles = S::template load<Words>(turn + half / 2 * block_bytes + at) >>
                                static_cast<int>(half % 2 * 4);
          THINBIT_UNROLL
          for (int q = 0; q < 4; ++q) {
            bytes[q] += ((nibbles >> 8 * q & 15) * index_spreader & each_byte)
                        << (plane + first_shift);
          }
        }
        THINBIT_UNROLL
        for (int64_t q = 0; q < 4; ++q) {
          S::store(chunk + q / Isa::panel_vectors * panel_bytes +
                       q % Isa::panel_vectors * Isa::vector_bytes,
                   bytes[q]);
        }
      }
    }
    to += 4 / Isa::panel_vectors * panel_bytes;
  }
  return to;
}

}  // namespace thinbit
