#include "tensor/grid.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace thinbit {

Grid::Grid(std::vector<float> channel_scales, std::vector<float> channel_zeros)
    : scales(std::move(channel_scales)), zeros(std::move(channel_zeros)) {
  require(!scales.empty() && scales.size() == zeros.size(), "each scale needs a zero point");
  for (int64_t i = 0; i < channels(); ++i) {
    inverses.push_back(1 / scales[i]);
    require(scales[i] > 0 && std::isfinite(scales[i]) && std::isfinite(inverses[i]) &&
                zeros[i] >= 0 && zeros[i] <= 255 && zeros[i] == std::floor(zeros[i]),
            "bytes cannot have the scale {} and the zero point {}", scales[i], zeros[i]);
  }
}

bool Grid::is_uniform() const {
  return std::ranges::count(scales, scales.front()) == channels() &&
         std::ranges::count(zeros, zeros.front()) == channels();
}

Grid Grid::part(int64_t first, int64_t count) const {
  std::vector<float> part_scales;
  std::vector<float> part_zeros;
  for (int64_t i = first; i < first + count; ++i) {
    part_scales.push_back(scales[i % channels()]);
    part_zeros.push_back(zeros[i % channels()]);
  }
  return {std::move(part_scales), std::move(part_zeros)};
}

}  // namespace thinbit
