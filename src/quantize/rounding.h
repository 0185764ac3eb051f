// Rounds weights to the levels of an integer format, each group by itself, without calibration.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tensor/weight_format.h"

namespace thinbit {

// Holds scratch memory, so each thread needs its own.
class ChannelPacker {
 public:
  explicit ChannelPacker(const PanelLayout& layout);

  // Stores finite weights as one channel of a matrix, in any format.
  void pack(std::span<const float> weights, int64_t channel, std::byte* matrix);

 private:
  // Returns the group's scale.
  float round_group(std::span<float> weights, std::span<uint8_t> codes) const;

  PanelLayout layout_;
  std::span<const int8_t> levels_;
  // The nearest level, and its code, for each step of a half from -256 to 256.
  std::array<float, 1024> nearest_level_{};
  std::array<uint8_t, 1024> nearest_code_{};
  // Multiples of the first guess at 1 / scale, to try in turn.
  std::vector<float> stretches_;
  std::vector<uint8_t> codes_;
  std::vector<float> scales_;
};

}  // namespace thinbit
