#include "quantize/grid_weights.h"

#include <algorithm>
#include <cmath>

namespace thinbit {

float bounded_scale(std::span<const float> weights) {
  float largest = 0;
  for (size_t first = 0; first < weights.size(); first += block_codes) {
    std::array<float, 4> sums{};
    for (size_t i = first; i < std::min(first + block_codes, weights.size()); ++i)
      sums[2 * half_of(i) + (weights[i] < 0 ? 1 : 0)] += std::abs(weights[i]);
    largest = std::max(largest, std::ranges::max(sums));
  }
  return largest / (half_block_sum - 3);
}

void read_stored_on_grid(const Constant& matrix, const Grid& grid, int64_t channel,
                         WeightRow& row) {
  WeightRow source;
  matrix.read_row(matrix.role.stored.value_or(Packing{}).front().storage(), channel, source);
  row.reset(grid_format.in_panels(), source.inputs);
  std::ranges::fill(row.codes, 128);
  const int reach = source.format.traits().reach;
  for (int64_t i = 0; i < row.inputs; ++i)
    row.codes[i] = static_cast<uint8_t>(source.codes[i] - reach + 128);
  row.scales.coarse = {source.scales.coarse.front() * grid.scales.front()};
}

}  // namespace thinbit
