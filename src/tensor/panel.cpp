#include "tensor/panel.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tensor/half.h"

namespace thinbit {
namespace {

template <class T>
T load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
void store(std::byte* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

template <int Count>
constexpr std::array<int8_t, Count> even_levels() {
  std::array<int8_t, Count> levels{};
  for (int i = 0; i < Count; ++i) levels[i] = static_cast<int8_t>(i * 256 / Count - level_offset);
  return levels;
}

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
  const std::span<std::byte> bytes = std::as_writable_bytes(values);
  for (size_t distance = sizeof(Four); distance < bytes.size(); distance *= 2) {
    for (size_t first = 0; first < bytes.size(); first += 2 * distance) {
      for (size_t i = first; i < first + distance; i += sizeof(Four)) {
        const auto low = load<Four>(&bytes[i]);
        const auto high = load<Four>(&bytes[i + distance]);
        store(&bytes[i], low + high);
        store(&bytes[i + distance], low - high);
      }
    }
  }
}

// The four codes of a step travel as the four bytes of a word.
constexpr uint32_t each_byte = 0x01010101;
using Steps = std::array<uint32_t, 4>;

void store_steps(Encoding encoding, const Steps& steps, std::byte* lane) {
  if (encoding == Encoding::int4) {
    store(lane, steps[0] | steps[1] << 4);
    store(lane + chunk_bytes, steps[2] | steps[3] << 4);
  } else if (encoding == Encoding::int6) {
    for (int i = 0; i < 3; ++i) {
      store(lane + i * chunk_bytes, steps[i] << 2 | (steps[3] >> 2 * i & 3 * each_byte));
    }
  } else {
    for (int i = 0; i < 4; ++i) store(lane + i * chunk_bytes, steps[i]);
  }
}

Steps load_steps(Encoding encoding, const std::byte* lane) {
  const auto word = [&](int chunk) { return load<uint32_t>(lane + chunk * chunk_bytes); };
  Steps steps{};
  if (encoding == Encoding::int4) {
    for (int i = 0; i < 4; ++i) steps[i] = word(i / 2) >> i % 2 * 4 & 15 * each_byte;
  } else if (encoding == Encoding::int6) {
    for (int i = 0; i < 3; ++i) {
      steps[i] = word(i) >> 2 & 63 * each_byte;
      steps[3] |= (word(i) & 3 * each_byte) << 2 * i;
    }
  } else {
    for (int i = 0; i < 4; ++i) steps[i] = word(i);
  }
  return steps;
}

// Offsets from the start of the matrix.
struct Channel {
  Channel(const PanelLayout& panel_layout, int64_t channel)
      : layout(panel_layout),
        panel(channel / panel_channels * layout.panel_bytes),
        lane(channel % panel_channels) {}

  int64_t f32(int64_t input) const { return panel + input * chunk_bytes + lane * 4; }
  int64_t bf16(int64_t input) const { return f32(input / 2) + input % 2 * 2; }
  int64_t channel_scale() const { return panel + lane * 4; }
  int64_t group_scale(int64_t group) const {
    return panel + layout.scales_offset(group) + lane * 2;
  }
  int64_t codes(int64_t group) const { return panel + layout.codes_offset(group) + lane * 4; }

  const PanelLayout& layout;
  int64_t panel;
  int64_t lane;
};

}  // namespace

std::span<const int8_t> levels_of(Encoding encoding) {
  static constexpr auto int8_levels = even_levels<256>();
  static constexpr auto int6_levels = even_levels<64>();
  if (encoding == Encoding::int4) return int4_levels;
  if (encoding == Encoding::int6) return int6_levels;
  return int8_levels;
}

void rotate_weights(std::span<float> group) {
  const float normalization = 1 / static_cast<float>(group.size());
  for (size_t i = 0; i < group.size(); ++i) group[i] *= rotation_signs[i] * normalization;
  hadamard(group);
}

void unrotate_weights(std::span<float> group) {
  hadamard(group);
  for (size_t i = 0; i < group.size(); ++i) group[i] *= rotation_signs[i];
}

void store_float_channel(const PanelLayout& layout, std::span<const float> weights, int64_t channel,
                         std::byte* matrix) {
  const Channel at(layout, channel);
  for (int64_t input = 0; input < layout.inputs; ++input) {
    if (layout.format.encoding == Encoding::f32) {
      store(matrix + at.f32(input), weights[input]);
    } else {
      store(matrix + at.bf16(input), float_to_bf16(weights[input]));
    }
  }
}

void store_integer_channel(const PanelLayout& layout, std::span<const uint8_t> codes,
                           std::span<const float> scales, int64_t channel, std::byte* matrix) {
  const Channel at(layout, channel);
  const WeightFormat format = layout.format;
  const int64_t block_bytes = format.bits() * chunk_bytes / 2;
  float largest = 0;
  for (const float scale : scales) largest = std::max(largest, std::abs(scale));
  store(matrix + at.channel_scale(), largest);
  for (int64_t group = 0; group < layout.groups; ++group) {
    store(matrix + at.group_scale(group), float_to_f16(largest > 0 ? scales[group] / largest : 0));
    std::byte* lane = matrix + at.codes(group);
    for (int input = 0; input < format.group; input += 16, lane += block_bytes) {
      Steps steps;
      std::memcpy(steps.data(), &codes[group * format.group + input], sizeof steps);
      store_steps(format.encoding, steps, lane);
    }
  }
}

void load_channel(const PanelLayout& layout, const std::byte* matrix, int64_t channel,
                  float* weights) noexcept {
  const Channel at(layout, channel);
  const WeightFormat format = layout.format;
  if (!format.is_integer()) {
    for (int64_t input = 0; input < layout.inputs; ++input) {
      weights[input] = format.encoding == Encoding::f32
                           ? load<float>(matrix + at.f32(input))
                           : bf16_to_float(load<uint16_t>(matrix + at.bf16(input)));
    }
    return;
  }
  const std::span<const int8_t> levels = levels_of(format.encoding);
  const int64_t block_bytes = format.bits() * chunk_bytes / 2;
  for (int64_t group = 0; group < layout.groups; ++group) {
    const float scale = load<float>(matrix + at.channel_scale()) *
                        f16_to_float(load<uint16_t>(matrix + at.group_scale(group)));
    std::array<float, max_group> values;
    const std::byte* lane = matrix + at.codes(group);
    for (int input = 0; input < format.group; input += 16, lane += block_bytes) {
      const auto codes = std::bit_cast<std::array<uint8_t, 16>>(load_steps(format.encoding, lane));
      for (int i = 0; i < 16; ++i) values[input + i] = static_cast<float>(levels[codes[i]]) * scale;
    }
    if (format.rotated) unrotate_weights(std::span(values).first(format.group));
    const int64_t first = group * format.group;
    std::copy_n(values.data(), std::min<int64_t>(format.group, layout.inputs - first),
                weights + first);
  }
}

}  // namespace thinbit
