#include "quantize/rounding.h"

#include <algorithm>
#include <cmath>

#include "tensor/panel.h"

namespace thinbit {

void arrange_weights(const WeightFormat& format, std::span<const float> weights,
                     std::span<float> padded) {
  std::fill(std::ranges::copy(weights, padded.begin()).out, padded.end(), 0);
  for (size_t first = 0; format.rotated && first < padded.size(); first += format.group)
    rotate_weights(padded.subspan(first, format.group));
}

void split_scales(Factors& scales) {
  float largest = 0;
  for (const float scale : scales.fine) largest = std::max(largest, std::abs(scale));
  scales.coarse = {largest};
  for (float& scale : scales.fine) scale = largest > 0 ? scale / largest : 0;
}

ChannelPacker::ChannelPacker(const PanelLayout& layout) : layout_(layout) {
  if (!layout.format.is_integer()) return;
  rounded_.reset(layout.format, layout.inputs);
  rounder_.emplace(layout.format);
}

void ChannelPacker::pack(WeightRow& row, int64_t channel, std::byte* matrix) {
  const bool is_kept = row.format == layout_.format.storage().in_panels();
  if (!is_kept) row.to_floats();
  if (is_kept || !rounder_) return store_channel(layout_, row, channel, matrix);
  round_row(*rounder_, row.values);
  store_channel(layout_, rounded_, channel, matrix);
}

void ChannelPacker::round_row(const GroupRounder& rounder, std::span<const float> weights) {
  const size_t size = layout_.format.group;
  values_.resize(layout_.padded_inputs);
  arrange_weights(layout_.format, weights, values_);
  for (size_t group = 0; group < rounded_.scales.fine.size(); ++group) {
    rounded_.scales.fine[group] =
        rounder.round(std::span(values_).subspan(group * size, size),
                      std::span(rounded_.codes).subspan(group * size, size));
  }
  split_scales(rounded_.scales);
}

}  // namespace thinbit
