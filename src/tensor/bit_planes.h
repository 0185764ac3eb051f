// The layout of codes that table lookup reads. It is T-MAC's (arXiv 2407.00088), for any vector.
//
// A row of codes is cut into one-bit planes. Four neighbouring bits of a plane are an index, with
// the first in the low bit. Runs of rows take turns with their planes, and the plane-rows that
// result form blocks: one vector of low nibbles and one of high nibbles. A tile is stored in the
// order in which the kernel reads it: a few indexes of each block, and then the next few.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace thinbit {

inline constexpr uint32_t each_byte = 0x01010101;
inline constexpr int index_inputs = 4;
// Multiplying by this moves bit i of an index to the low bit of byte i.
inline constexpr uint32_t index_spreader = 0x00204081;
inline constexpr int max_plane_bits = 4;
inline constexpr int max_tile_channels = 1024;

struct PlaneTiles {
  int channels = 0;      // T-MAC's bm, divided by the bits.
  int indexes = 0;       // kfactor
  int vector_bytes = 0;  // simd_n_in
  int run = 0;           // simd_n_out

  bool operator==(const PlaneTiles&) const = default;
};

// One row of a tile. Each of these adds to bytes that start out as zeros.
struct PlaneRow {
  void store(std::span<const uint8_t> codes, std::byte* tile) const;
  void load(const std::byte* tile, int64_t first, std::span<uint8_t> codes) const;

  PlaneTiles tiles;
  int bits;
  int64_t row;
};

}  // namespace thinbit
