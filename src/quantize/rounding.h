// Rounds weights to the levels of an integer format, each group by itself, without calibration.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tensor/panel_layout.h"
#include "tensor/weight_row.h"

namespace thinbit {

// Holds scratch memory, so each thread needs its own.
class ChannelPacker {
 public:
  explicit ChannelPacker(const PanelLayout& layout);

  // Stores a finite row as one channel of a matrix. If it has another format, it is made floats and
  // rounded, for which the layout must have f16 scales and no offsets.
  void pack(WeightRow& row, int64_t channel, std::byte* matrix);

 private:
  void round_row(std::span<const float> weights);
  // Returns the group's scale.
  float round_group(std::span<float> weights, std::span<uint8_t> codes) const;

  PanelLayout layout_;
  float top_level_ = 0;
  // The nearest level, and its code, for each step of a half from -256 to 256.
  std::array<float, 1024> nearest_level_{};
  std::array<uint8_t, 1024> nearest_code_{};
  // Multiples of the first guess at 1 / scale, to try in turn.
  std::vector<float> stretches_;
  WeightRow rounded_;
};

}  // namespace thinbit
