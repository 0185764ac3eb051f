// What the bytes of a rounded activation stand for: (byte - zero) x scale, by channel.
#pragma once

#include <cstdint>
#include <vector>

namespace thinbit {

struct Grid {
  // The zeros are whole numbers from 0 to 255, and the scales are positive.
  Grid(std::vector<float> channel_scales, std::vector<float> channel_zeros);

  int64_t channels() const { return std::ssize(scales); }
  bool is_uniform() const;
  // From channel `first` on, and round again after the last.
  Grid part(int64_t first, int64_t count) const;

  bool operator==(const Grid&) const = default;

  std::vector<float> scales;
  std::vector<float> zeros;
  std::vector<float> inverses;  // Of the scales.
};

}  // namespace thinbit
