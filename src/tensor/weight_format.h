// How a weight matrix is stored, and how its inputs must be packed to multiply with it.
//
// The output channels are cut into panels of 16. A panel is a stream of 64-byte chunks, and each
// 32-bit lane of a chunk belongs to one channel, so a product needs no horizontal sum:
//
//   float panel    a chunk for each input (f32) or for each two inputs (bf16)
//   integer panel  16 f32 channel scales; then for each two groups, 2 x 16 f16 group scales and the
//                  groups' codes. A byte of a lane is one of four consecutive inputs.
//
// An integer weight is level x group scale x channel scale. The bytes are the same on every CPU.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace thinbit {

inline constexpr int64_t panel_channels = 16;
inline constexpr int64_t chunk_bytes = 64;
// Channels are padded to a multiple of this, which every register tile divides.
inline constexpr int64_t channel_unit = 64;
inline constexpr int max_group = 128;

// Each 16 inputs of an integer panel, in four steps of four, take these chunks:
enum class Encoding : uint8_t {
  f32,
  bf16,
  int8,          // 4, one for each step. The level is the byte less 128.
  int8_bounded,  // The same, within half_group_norm.
  int7,          // The same, with levels from -64 to 63.
  int6,  // 3. Steps 0-2 are their top six bits, step 3 their low two; the level is 4 x code - 128.
  int4,  // 2, low nibble first. A code indexes int4_levels. Within half_group_norm.
};

// Kernels multiply unsigned bytes, which are levels plus this, by signed inputs.
inline constexpr int level_offset = 128;

// Fitted by Lloyd's method to groups of 64 normal values, with a scale of either sign.
inline constexpr std::array<int8_t, 16> int4_levels = {-63, -49, -38, -29, -22, -16, -10, -4,
                                                       1,   6,   12,  17,  24,  31,  40,  53};

// A CPU without a byte dot product is twice as fast if it can sum in 16 bits. It then has one sum
// for inputs 0, 1, 4, 5, ... of a group and one for 2, 3, 6, 7, ... If the Euclidean norms of the
// levels and of the inputs in each such half are at most this, no sum can pass 181 x 181 < 2^15.
inline constexpr int half_group_norm = 181;
constexpr int half_of(int64_t input) { return static_cast<int>(input / 2 % 2); }

// What a format's multiply-adds run on. Each has its own peak speed.
enum Arithmetic : uint8_t { int8_arithmetic, bf16_arithmetic, f32_arithmetic, arithmetic_count };

// If a level and an input always add up to a byte, a CPU can multiply two pairs at once. This is
// how large the inputs may then be, or 0 for an encoding that leaves them too little room.
consteval int paired_input_limit(Encoding encoding) {
  if (encoding == Encoding::int7) return 64;
  return encoding == Encoding::int4 ? 127 + int4_levels[0] : 0;
}

struct WeightFormat {
  Encoding encoding = Encoding::f32;
  // For integers: how many inputs share a scale; 32, 64 or 128.
  int group = 0;
  // For integers: weights and inputs are both multiplied, group by group, by rotation_signs and a
  // Hadamard matrix. That leaves the product as it was, and spreads an outlier over its group.
  bool rotated = false;

  bool is_integer() const { return encoding != Encoding::f32 && encoding != Encoding::bf16; }
  bool is_bounded() const {
    return encoding == Encoding::int8_bounded || encoding == Encoding::int4;
  }
  Arithmetic arithmetic() const {
    if (is_integer()) return int8_arithmetic;
    return encoding == Encoding::bf16 ? bf16_arithmetic : f32_arithmetic;
  }
  int bits() const;
  std::string name() const;
  bool operator==(const WeightFormat&) const = default;
};

// Without these, a group with a common offset would rotate into a single spike.
extern const std::array<float, max_group> rotation_signs;

// Follows the signed bytes of each group in a packed row of inputs.
struct GroupFooter {
  float scale;
  // What the sums start from, to cancel level_offset. Its form depends on the instruction set.
  uint32_t start;
  // Added to sums x scale by the instruction sets whose sums start from a float's bits.
  float scaled_bias;
};

// The sizes that follow from a format and a number of inputs.
struct PanelLayout {
  PanelLayout() = default;
  PanelLayout(WeightFormat weight_format, int64_t input_count);

  int64_t matrix_bytes(int64_t channels) const;
  // Offsets in an integer panel.
  int64_t scales_offset(int64_t group) const;
  int64_t codes_offset(int64_t group) const;

  WeightFormat format;
  int64_t inputs = 0;
  int64_t padded_inputs = 0;
  int64_t groups = 0;
  int64_t panel_bytes = 0;
  int64_t packed_row_bytes = 0;
};

}  // namespace thinbit
