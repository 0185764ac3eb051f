// What the bits of one weight mean.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace thinbit {

// The level of a uniform integer is its code less half the number of codes.
enum class Encoding : uint8_t {
  f32,
  bf16,
  f16,
  int8,
  int7,  // In a byte each, and within half_group_norm.
  int6,
  int5,
  int4,
  int3,
  int2,
  ternary,  // As int2, without the level -2.
  // For the rest, a code indexes the table of that name.
  normal4,  // Within half_group_norm.
  nonlinear4,
  normal3,
  normal2,
  sign1,
};

using LevelTable = std::array<int8_t, 16>;

// These three are fitted by Lloyd's method to groups of 64 normal values, with a scale of either
// sign.
inline constexpr LevelTable normal4_levels = {-63, -49, -38, -29, -22, -16, -10, -4,
                                              1,   6,   12,  17,  24,  31,  40,  53};
inline constexpr LevelTable normal3_levels = {-32, -20, -12, -5, 2, 8, 16, 27};
inline constexpr LevelTable normal2_levels = {-16, -6, 3, 13};
inline constexpr LevelTable sign1_levels = {-1, 1};
// Those of GGUF's IQ4_NL and IQ4_XS.
inline constexpr LevelTable nonlinear4_levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                 1,    13,   25,  38,  53,  69,  89,  113};

// A CPU without a byte dot product is twice as fast if it can sum in 16 bits. It then has one sum
// for inputs 0, 1, 4, 5, ... of a group and one for 2, 3, 6, 7, ... Neither can overflow if the
// Euclidean norms of its levels and of its inputs multiply to less than 2^15. Small levels see to
// that by themselves; for larger ones, the rounding keeps each half's norm within this.
inline constexpr int half_group_norm = 181;

// The same for inputs that are bytes on a grid, which may be anything. Such sums cover a block of
// 16 inputs, and cannot overflow if in each half, neither the positive levels nor the negative ones
// add up to more than this.
inline constexpr int half_block_sum = 128;
constexpr size_t half_of(size_t input) { return input / 2 % 2; }

struct EncodingTraits {
  std::string_view name;
  int bits;  // As stored.
  // Levels are from -reach to reach - 1, and kernels multiply them plus this, as unsigned bytes.
  int reach = 0;
  int max_group = 0;
  const LevelTable* table = nullptr;
  bool is_bounded = false;  // By half_group_norm.
};

inline constexpr auto encodings = std::to_array<EncodingTraits>({
    {"f32", 32},
    {"bf16", 16},
    {"f16", 16},
    {"int8", 8, 128, 128},
    {"int7", 8, 64, 128, nullptr, true},
    {"int6", 6, 32, 64},
    {"int5", 5, 16, 128},
    {"int4", 4, 8, 128},
    {"int3", 3, 4, 128},
    {"int2", 2, 2, 128},
    {"ternary", 2, 2, 128},
    {"normal4", 4, 64, 128, &normal4_levels, true},
    {"nonlinear4", 4, 128, 128, &nonlinear4_levels},
    {"normal3", 3, 32, 64, &normal3_levels},
    {"normal2", 2, 16, 128, &normal2_levels},
    {"sign1", 1, 2, 128, &sign1_levels},
});

constexpr const EncodingTraits& traits_of(Encoding encoding) {
  return encodings[static_cast<size_t>(encoding)];
}

// Levels ascend with their codes.
constexpr int code_count(const EncodingTraits& traits) {
  return traits.table != nullptr ? 1 << traits.bits : 2 * traits.reach;
}
constexpr int level_of(const EncodingTraits& traits, int code) {
  return traits.table != nullptr ? (*traits.table)[code] : code - traits.reach;
}

}  // namespace thinbit
