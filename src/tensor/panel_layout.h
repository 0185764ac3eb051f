// Where the parts of a packed matrix lie, and those of a row of inputs that is packed for it. The
// matrix has the same bytes on every CPU; docs/file-format.md spells them out.
//
// The output channels are cut into panels of 16. Each number in a panel is one of 16 side by side,
// one for each channel, so a product needs no horizontal sum. The weights are a stream of 64-byte
// chunks, in which a channel has a 32-bit lane:
//
//   f32        a chunk for each input
//   bf16, f16  a chunk for each two inputs
//   integers   the scales and the offsets, each coarse and then fine; padding to a chunk; and a
//              block of codes for each 16 inputs
//
// A block is read in four steps, in each of which the bytes of a lane are four consecutive inputs.
// It has a plane for each of 8, 4, 2 and 1 in the width of a code, the widest with the lowest bits.
//
// A format with PlaneTiles has tiles instead: the factors of all their panels, and then the codes.
#pragma once

#include <cstdint>

#include "tensor/weight_format.h"

namespace thinbit {

inline constexpr int64_t panel_channels = 16;
inline constexpr int64_t chunk_bytes = 64;
// Channels are padded to a multiple of this, which every register tile divides.
inline constexpr int64_t channel_unit = 64;
inline constexpr int block_codes = 16;

// A stride for rows of so many bytes. An odd number of lines spreads them over the cache's sets.
constexpr int64_t odd_lines(int64_t bytes) {
  return (bytes + chunk_bytes - 1) / chunk_bytes * chunk_bytes | chunk_bytes;
}

// Where the bits of a plane are, for one step.
struct PlanePlace {
  int64_t offset;  // Of channel 0's lane, in the block.
  int shift;       // In each byte of the lane.
  int low_bits;    // How many bits of the code are in the planes before.
};
// The plane of 1 is half a chunk: channels 8 to 15 have the high nibbles of lanes 0 to 7.
constexpr PlanePlace place_of_plane(int bits, int width, int step) {
  const int low_bits = bits & -2 * width;
  return {low_bits * chunk_bytes / 2 + step * width / 8 * chunk_bytes, step * width % 8, low_bits};
}

// Follows each group in a packed row of inputs for integer weights.
struct GroupFooter {
  float scale;
  // What the sums start from, to cancel what the codes add to their levels. Its form depends on
  // the codec.
  uint32_t start;
  // Added to sums x scale by the codecs whose integer sums start from a float's bits.
  float scaled_bias;
  float total;  // Of the rounded inputs, for the weights' offsets.
};

struct PanelLayout {
  // Offsets in a panel.
  struct FactorTable {
    int64_t coarse = 0;
    int64_t fine = 0;
  };

  PanelLayout() = default;
  // Throws for a format that breaks the rules in weight_format.h.
  PanelLayout(WeightFormat weight_format, int64_t input_count);

  int64_t matrix_bytes(int64_t channels) const;

  WeightFormat format;
  // The encoding's, for the kernels, which may call no plain function.
  int bits = 0;
  int reach = 0;
  int lowest_level = 0;
  int level_step = 0;                     // From the lowest to the next.
  int64_t piece_channels = channel_unit;  // The matrix is a row of such pieces.
  int64_t inputs = 0;
  int64_t padded_inputs = 0;
  int64_t groups = 0;
  FactorTable scales;
  FactorTable offsets;
  int64_t codes_offset = 0;
  int64_t panel_bytes = 0;
  int64_t factor_stride = 0;     // From the factors of one panel of a piece to those of the next.
  int64_t planes_offset = 0;     // In a piece.
  int64_t packed_row_bytes = 0;  // On any CPU, at most.
};

}  // namespace thinbit
