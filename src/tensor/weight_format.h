// How the weights of a matrix are made of codes and scales, and what they are multiplied with.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "tensor/bit_planes.h"
#include "tensor/dtype.h"
#include "tensor/encoding.h"

namespace thinbit {

inline constexpr int min_group = 16;
inline constexpr int max_group = 128;
inline constexpr int64_t two_level_span = 256;

// A group's scale is a coarse factor times a fine one.
enum class Scales : uint8_t {
  f16,        // An f32 for the channel, and an f16 for the group.
  two_level,  // An f16 for each two_level_span inputs, and a signed byte for the group.
  bf16,       // These two have only the fine factor.
  f32,
  channel,  // Only the coarse factor, an f32 for the channel.
};

// Only uniform encodings have offsets.
enum class Offsets : uint8_t {
  none,        // weight = level x scale
  minimum,     // weight = code x scale + minimum. Minimums are stored as the scales are.
  zero_point,  // weight = (code - zero point) x scale, with an unsigned byte for each group.
};

// What the inputs of integer weights are rounded to. Those of float weights follow the weights.
enum class Activations : uint8_t { int8, bf16 };

// What a format's multiply-adds run on. Each has its own peak speed.
enum Arithmetic : uint8_t { int8_arithmetic, bf16_arithmetic, f32_arithmetic, arithmetic_count };

// A float format has only its encoding.
struct WeightFormat {
  Encoding encoding = Encoding::f32;
  // How many inputs share a scale: a power of two from min_group to the encoding's max_group.
  int group = 0;
  // Weights and inputs are both multiplied, group by group, by rotation_signs and a Hadamard
  // matrix. That leaves the product as it was, and spreads an outlier over its group.
  bool rotated = false;
  Scales scales = Scales::f16;
  Offsets offsets = Offsets::none;
  // The one field that does not change the stored bytes.
  Activations activations = Activations::int8;
  // If set, the codes lie in bit planes, for table lookup on one CPU. No model file has these.
  PlaneTiles planes = {};
  // If set, 8-bit codes have their top bit flipped, so that they are their levels as signed bytes.
  bool is_signed = false;

  const EncodingTraits& traits() const { return traits_of(encoding); }
  bool is_integer() const { return traits().reach > 0; }
  Arithmetic arithmetic() const;
  bool has_planes() const { return planes.channels > 0; }
  // Lookup needs few bits, evenly spaced levels and int8 inputs.
  bool suits_planes() const;

  DType coarse_type() const { return scales == Scales::two_level ? DType::f16 : DType::f32; }
  DType fine_type() const;
  // Which coarse factor a group has, and how many there are for so many groups.
  int64_t coarse_index(int64_t group_index) const {
    return scales == Scales::two_level ? group_index * group / two_level_span : 0;
  }
  int64_t coarse_count(int64_t groups) const {
    return scales == Scales::bf16 || scales == Scales::f32 ? 0 : coarse_index(groups - 1) + 1;
  }
  int64_t fine_count(int64_t groups) const { return scales == Scales::channel ? 0 : groups; }

  // The same format with the default activations.
  WeightFormat storage() const;
  // The same format without the last two fields, which only arrange the codes.
  WeightFormat in_panels() const;
  // Such as "int4 g32 two-level minimum".
  std::string name() const;
  // Throws unless name() can give this text.
  static WeightFormat named(std::string_view name);

  bool operator==(const WeightFormat&) const = default;
};

// How a matrix that was trained to be ternary is kept.
inline constexpr WeightFormat ternary_by_channel{Encoding::ternary, max_group, false,
                                                 Scales::channel};
constexpr uint8_t ternary_code(int level) { return static_cast<uint8_t>(level + 2); }

// Without these, a group with a common offset would rotate into a single spike.
extern const std::array<float, max_group> rotation_signs;

}  // namespace thinbit
