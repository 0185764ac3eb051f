// Chooses the grid for an activation, from statistics that do not grow with the samples.
#pragma once

#include <array>
#include <vector>

#include "ops/step.h"

namespace thinbit {

// How far to clip the range that the samples had.
enum class Clipping : uint8_t { min_max, percentile, kl, mse };

// All samples pass twice: for the range of each channel, and then for a histogram within those.
class ValueStatistics {
 public:
  // `equalization` is how far each channel has a scale of its own: at 0 all have the widest one's,
  // and at 1 each just covers its range. The next layer's weights pay for it, since they hold the
  // scales.
  ValueStatistics(int64_t channels, float equalization);

  // Throws for a value that is not finite.
  void add_range(const Buffer& values);
  void add_histogram(const Buffer& values);

  std::vector<float> means() const;
  Grid grid(Clipping clipping) const;

 private:
  static constexpr int bins = 2048;
  using Histogram = std::array<double, bins>;

  // The ranges of the channels' grids, before any clipping.
  std::pair<std::vector<float>, std::vector<float>> ranges() const;
  double share_to_keep(Clipping clipping) const;

  float equalization_;
  std::vector<float> least_;
  std::vector<float> most_;
  std::vector<double> sums_;
  int64_t rows_ = 0;
  // Of each value but 0 as a share of its side of its range: how many, and their channels' squared
  // widths.
  Histogram counts_{};
  Histogram weights_{};
};

}  // namespace thinbit
