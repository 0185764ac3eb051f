#include "quantize/grid_weights.h"

#include <algorithm>
#include <cmath>

#include "tensor/array.h"

namespace thinbit {

void read_on_grid(const Constant& matrix, const Grid& grid, bool keeps_codes, int64_t channel,
                  WeightRow& row) {
  WeightRow source;
  matrix.read_row(
      keeps_codes ? matrix.role.stored.value_or(Packing{}).front().storage() : WeightFormat{},
      channel, source);
  row.reset(grid_format.in_panels(), source.inputs);
  std::ranges::fill(row.codes, 128);
  if (keeps_codes) {
    const int reach = source.format.traits().reach;
    for (int64_t i = 0; i < row.inputs; ++i)
      row.codes[i] = static_cast<uint8_t>(source.codes[i] - reach + 128);
    row.scales.coarse = {source.scales.coarse.front() * grid.scales.front()};
    return;
  }
  const std::span<float> weights = source.to_floats();
  float peak = 0;
  for (int64_t i = 0; i < row.inputs; ++i) {
    weights[i] *= grid.scales[i % grid.channels()];
    peak = std::isnan(weights[i]) ? INFINITY : std::max(peak, std::abs(weights[i]));
  }
  row.scales.coarse = {peak / 127};
  for (int64_t i = 0; i < row.inputs && peak > 0; ++i) {
    row.codes[i] = static_cast<uint8_t>(128 + truncated(std::nearbyint(weights[i] / peak * 127)));
  }
}

}  // namespace thinbit
