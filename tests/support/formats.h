// Every weight format, and random rows of each.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "support/random.h"
#include "tensor/half.h"
#include "tensor/weight_row.h"

namespace thinbit {

// Those that floats can be rounded to.
inline std::vector<WeightFormat> rounded_formats() {
  std::vector<WeightFormat> formats;
  for (size_t index = 0; index < encodings.size(); ++index) {
    const auto encoding = static_cast<Encoding>(index);
    if (encodings[index].reach == 0) formats.push_back({encoding});
    for (int group = min_group; group <= encodings[index].max_group; group *= 2) {
      for (const bool rotated : {false, true}) {
        for (const Activations activations : {Activations::int8, Activations::bf16}) {
          formats.push_back({encoding, group, rotated, {}, {}, activations});
        }
      }
    }
  }
  return formats;
}

inline std::vector<WeightFormat> all_formats() {
  std::vector<WeightFormat> formats;
  for (WeightFormat format : rounded_formats()) {
    if (!format.is_integer() || format.rotated) {
      formats.push_back(format);
      continue;
    }
    for (const Scales scales :
         {Scales::f16, Scales::two_level, Scales::bf16, Scales::f32, Scales::channel}) {
      for (const Offsets offsets : {Offsets::none, Offsets::minimum, Offsets::zero_point}) {
        format.scales = scales;
        format.offsets = offsets;
        if (offsets == Offsets::none || format.traits().table == nullptr) formats.push_back(format);
      }
    }
  }
  return formats;
}

inline WeightRow float_row(std::span<const float> values) {
  WeightRow row;
  row.reset({Encoding::f32}, std::ssize(values));
  std::ranges::copy(values, row.values.begin());
  return row;
}

// Every type that a format stores a number as holds these exactly.
inline WeightRow random_row(const WeightFormat& format, int64_t inputs, uint32_t seed) {
  std::minstd_rand random(seed + 1);
  const auto from = [&](int least, int most) {
    return static_cast<float>(least + static_cast<int>(random() % (most - least + 1)));
  };
  WeightRow row;
  row.reset(format, inputs);
  for (float& value : row.values) value = from(-255, 255) / 64;
  if (!format.is_integer()) return row;

  const int codes = code_count(format.traits());
  // The middle third of a bounded encoding's codes is within half_group_norm.
  const int margin = format.traits().is_bounded ? codes / 3 + 1 : 0;
  const int64_t used = format.rotated ? std::ssize(row.codes) : inputs;
  for (uint8_t& code : std::span(row.codes).first(used)) {
    code = static_cast<uint8_t>(from(margin, codes - 1 - margin));
  }
  for (Factors* factors : {&row.scales, &row.offsets}) {
    for (float& factor : factors->coarse) factor = from(64, 255) / 4096;
    for (float& factor : factors->fine) {
      factor = from(32, 127);
      if (from(0, 1) > 0) factor = -factor;
    }
  }
  if (format.offsets == Offsets::zero_point) {
    for (float& zero : row.offsets.fine) zero = from(0, codes - 1);
  }
  return row;
}

}  // namespace thinbit
