// Rounds weights to the levels of an integer format, each group by itself, without calibration.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "quantize/group_rounding.h"
#include "tensor/panel_layout.h"
#include "tensor/weight_row.h"

namespace thinbit {

// Pads weights to whole groups, and rotates them if the format does.
void arrange_weights(const WeightFormat& format, std::span<const float> weights,
                     std::span<float> padded);

// From the groups' whole scales, as fine factors, to the two factors of Scales::f16.
void split_scales(Factors& scales);

// Holds scratch memory, so each thread needs its own.
class ChannelPacker {
 public:
  explicit ChannelPacker(const PanelLayout& layout);

  // Stores a finite row as one channel of a matrix. If it has another format, it is made floats and
  // rounded, for which the layout must have f16 scales and no offsets.
  void pack(WeightRow& row, int64_t channel, std::byte* matrix);

 private:
  void round_row(const GroupRounder& rounder, std::span<const float> weights);

  PanelLayout layout_;
  std::optional<GroupRounder> rounder_;
  std::vector<float> values_;
  WeightRow rounded_;
};

}  // namespace thinbit
