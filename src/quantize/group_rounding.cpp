#include "quantize/group_rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace thinbit {
namespace {

// Lanes 0 and 1 are one half of a group, and lanes 2 and 3 the other (see half_group_norm).
using Four = float __attribute__((vector_size(16)));
using FourInts = int32_t __attribute__((vector_size(16)));

Four load(const float* at) {
  Four values;
  std::memcpy(&values, at, sizeof values);
  return values;
}
float total(Four x) { return x[0] + x[1] + x[2] + x[3]; }
float larger_half(Four x) { return std::max(x[0] + x[1], x[2] + x[3]); }

// Levels are integers, so the midpoints between them fall on the edges of these cells.
constexpr int cell_count = 1024;
FourInts cells_of(Four weights, float stretch) {
  return __builtin_convertvector(weights * (2 * stretch) + cell_count / 2.0F, FourInts);
}

}  // namespace

GroupRounder::GroupRounder(const WeightFormat& format) : traits_(format.traits()) {
  const int codes = code_count(traits_);
  top_level_ = static_cast<float>(level_of(traits_, codes - 1));
  int code = format.encoding == Encoding::ternary ? 1 : 0;
  for (int cell = 0; cell < cell_count; ++cell) {
    const int twice_start = cell - cell_count / 2;
    while (code + 1 < codes &&
           level_of(traits_, code) + level_of(traits_, code + 1) <= twice_start) {
      ++code;
    }
    nearest_level_[cell] = static_cast<float>(level_of(traits_, code));
    nearest_code_[cell] = static_cast<uint8_t>(code);
  }
  // The fewer the levels, the more it pays to clip the largest weight or to leave room above it.
  if (codes == 2) {
    stretches_ = {1};
  } else if (format.encoding == Encoding::ternary) {
    stretches_ = {1, 1.4F, 1.7F, 2, 2.4F, 2.9F, 3.6F};
  } else if (codes <= 8) {
    stretches_ = {1.15F, -1.15F, 1.35F, -1.35F, 1.6F, -1.6F, 1.9F, -1.9F, 2.3F, -2.3F};
  } else if (codes <= 16) {
    stretches_ = {1.08F, -1.08F, 1.17F, -1.17F, 1.26F, -1.26F, 1.36F, -1.36F, 1, -1};
  } else if (codes <= 128) {
    stretches_ = {1, 1.02F, 1.04F, -1.03F};
  } else {
    stretches_ = {1};
  }
}

float GroupRounder::round(std::span<float> weights, std::span<uint8_t> codes) const {
  Four peaks{};
  for (size_t i = 0; i < weights.size(); i += 4) {
    const auto magnitudes = Four(FourInts(load(&weights[i])) & 0x7fffffff);
    peaks = magnitudes > peaks ? magnitudes : peaks;
  }
  const float peak = std::max({peaks[0], peaks[1], peaks[2], peaks[3]});
  if (peak == 0) {
    std::ranges::fill(codes, nearest_code_[cell_count / 2]);
    return 0;
  }
  // From here on the weights are within 1, so no square can underflow or overflow.
  Four squares{};
  for (size_t i = 0; i < weights.size(); i += 4) {
    const Four unit = load(&weights[i]) / peak;
    std::memcpy(&weights[i], &unit, sizeof unit);
    squares += unit * unit;
  }

  const bool bounded = traits_.is_bounded;
  float guess = top_level_;
  if (bounded) guess = std::min(guess, (half_group_norm - 0.5F) / std::sqrt(larger_half(squares)));

  // With the best scale for given levels, the squared error is the weights' energy less this fit.
  float best_fit = -1;
  float best_stretch = 0;
  float best_scale = 0;
  for (; best_fit < 0; guess *= 0.99F) {
    for (const float factor : stretches_) {
      Four products{};
      Four energy{};
      for (size_t i = 0; i < weights.size(); i += 4) {
        const Four unit = load(&weights[i]);
        const FourInts cells = cells_of(unit, guess * factor);
        const Four levels = {nearest_level_[cells[0]], nearest_level_[cells[1]],
                             nearest_level_[cells[2]], nearest_level_[cells[3]]};
        products += levels * unit;
        energy += levels * levels;
      }
      if (bounded && larger_half(energy) > half_group_norm * half_group_norm) continue;
      const float scale = total(products) / total(energy);
      if (scale * total(products) > best_fit) {
        best_fit = scale * total(products);
        best_stretch = guess * factor;
        best_scale = scale;
      }
    }
  }
  for (size_t i = 0; i < weights.size(); i += 4) {
    const FourInts cells = cells_of(load(&weights[i]), best_stretch);
    for (int lane = 0; lane < 4; ++lane) codes[i + lane] = nearest_code_[cells[lane]];
  }
  return best_scale * peak;
}

uint8_t GroupRounder::nearest_code(float steps) const {
  // In this order, a NaN has a cell too.
  const float within = std::min(255.0F, std::max(-255.0F, steps));
  return nearest_code_[static_cast<size_t>(2 * within + cell_count / 2.0F)];
}

bool GroupRounder::is_within_bound(std::span<const uint8_t> codes) const {
  if (!traits_.is_bounded) return true;
  Four energy{};
  for (size_t i = 0; i < codes.size(); ++i) energy[i % 4] += level(codes[i]) * level(codes[i]);
  return larger_half(energy) <= half_group_norm * half_group_norm;
}

}  // namespace thinbit
