// Finds the scale for one group of weights, and the levels that are nearest to them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tensor/weight_format.h"

namespace thinbit {

class GroupRounder {
 public:
  // For an integer format without offsets.
  explicit GroupRounder(const WeightFormat& format);

  // Returns the scale, and overwrites the weights.
  float round(std::span<float> weights, std::span<uint8_t> codes) const;

  // For a weight over its scale, however large.
  uint8_t nearest_code(float steps) const;
  float level(uint8_t code) const { return static_cast<float>(level_of(traits_, code)); }
  // Whether the codes keep any bound that the encoding has.
  bool is_within_bound(std::span<const uint8_t> codes) const;

 private:
  const EncodingTraits& traits_;
  float top_level_ = 0;
  // The nearest level, and its code, for each step of a half from -256 to 256.
  std::array<float, 1024> nearest_level_{};
  std::array<uint8_t, 1024> nearest_code_{};
  // Multiples of the first guess at 1 / scale, to try in turn.
  std::vector<float> stretches_;
};

}  // namespace thinbit
