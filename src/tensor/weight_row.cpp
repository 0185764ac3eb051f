#include "tensor/weight_row.h"

#include <cstring>

#include "base/sizes.h"

namespace thinbit {
namespace {

void hadamard(std::span<float> values) {
  // The first two rounds are written out so that the rest run on whole vectors.
  for (size_t i = 0; i < values.size(); i += 4) {
    float* v = &values[i];
    const std::array pairs = {v[0] + v[1], v[0] - v[1], v[2] + v[3], v[2] - v[3]};
    v[0] = pairs[0] + pairs[2];
    v[1] = pairs[1] + pairs[3];
    v[2] = pairs[0] - pairs[2];
    v[3] = pairs[1] - pairs[3];
  }
  using Four = float __attribute__((vector_size(16)));
  for (size_t distance = 4; distance < values.size(); distance *= 2) {
    for (size_t first = 0; first < values.size(); first += 2 * distance) {
      for (size_t i = first; i < first + distance; i += 4) {
        Four low;
        Four high;
        std::memcpy(&low, &values[i], sizeof low);
        std::memcpy(&high, &values[i + distance], sizeof high);
        const Four sum = low + high;
        const Four difference = low - high;
        std::memcpy(&values[i], &sum, sizeof sum);
        std::memcpy(&values[i + distance], &difference, sizeof difference);
      }
    }
  }
}

float factor_of(const Factors& factors, int64_t group, const WeightFormat& format) {
  return (factors.coarse.empty() ? 1 : factors.coarse[format.coarse_index(group)]) *
         (factors.fine.empty() ? 1 : factors.fine[group]);
}

}  // namespace

void WeightRow::reset(const WeightFormat& row_format, int64_t input_count) {
  format = row_format.storage();
  inputs = input_count;
  if (!format.is_integer()) return values.resize(inputs);
  const int64_t groups = divide_up(inputs, format.group);
  codes.assign(groups * format.group, 0);
  scales.coarse.assign(format.coarse_count(groups), 1);
  scales.fine.resize(format.fine_count(groups));
  offsets.coarse.assign(format.offsets == Offsets::minimum ? scales.coarse.size() : 0, 1);
  offsets.fine.resize(format.offsets == Offsets::zero_point ? groups
                      : format.offsets == Offsets::minimum  ? scales.fine.size()
                                                            : 0);
}

std::span<float> WeightRow::to_floats() {
  if (!format.is_integer()) return values;
  values.resize(codes.size());
  for (int64_t group = 0; group < std::ssize(codes) / format.group; ++group) {
    dequantize_group(format, &codes[group * format.group], factor_of(scales, group, format),
                     factor_of(offsets, group, format), &values[group * format.group]);
  }
  reset({Encoding::f32}, inputs);
  return values;
}

void dequantize_group(const WeightFormat& format, const uint8_t* codes, float scale, float offset,
                      float* weights) noexcept {
  const std::span group(weights, format.group);
  const auto fill = [&](auto weight_of) {
    for (float& weight : group) weight = weight_of(*codes++);
  };
  if (format.offsets == Offsets::minimum) {
    fill([&](float code) { return code * scale + offset; });
  } else if (format.offsets == Offsets::zero_point) {
    fill([&](float code) { return (code - offset) * scale; });
  } else {
    fill([&, traits = format.traits()](int code) {
      return static_cast<float>(level_of(traits, code)) * scale;
    });
  }
  if (!format.rotated) return;
  hadamard(group);
  for (size_t i = 0; i < group.size(); ++i) group[i] *= rotation_signs[i];
}

void rotate_weights(std::span<float> group) {
  const float normalization = 1 / static_cast<float>(group.size());
  for (size_t i = 0; i < group.size(); ++i) group[i] *= rotation_signs[i] * normalization;
  hadamard(group);
}

}  // namespace thinbit
