// Chooses the grid for an activation, from statistics that do not grow with the samples.
#pragma once

#include <array>
#include <vector>

#include "ops/step.h"

namespace thinbit {

// How far to clip the range that the samples had.
enum class Clipping : uint8_t { min_max, percentile, kl, mse };

// All samples pass twice: for the range of each channel, and then for a histogram within those.
//
// `equalization` is how far each channel has a scale of its own: at 0 all have the widest one's,
// and at 1 each follows its own range.
class ValueStatistics {
 public:
  explicit ValueStatistics(int64_t channel_count)
      : channels_(channel_count), other_half_(channel_count) {}
  int64_t channels() const { return std::ssize(channels_); }

  // Throws for a value that is not finite.
  void add_range(const Buffer& values);
  void add_histogram(float equalization, const Buffer& values);

  std::vector<float> means() const;
  std::vector<float> variances() const;
  std::vector<float> nonzero_shares() const;
  Grid grid(float equalization, Clipping clipping) const;

 private:
  static constexpr int bins = 2048;
  using Histogram = std::array<double, bins>;
  struct Channel {
    float least = 0;
    float most = 0;
    double sum = 0;
    double squares = 0;
    double nonzeros = 0;
  };

  // With the ranges of their grids, before any clipping.
  std::vector<Channel> widened(float equalization) const;
  std::vector<float> averages(double Channel::* total) const;
  double share_to_keep(Clipping clipping) const;

  // The samples take turns between these.
  std::vector<Channel> channels_;
  std::vector<Channel> other_half_;
  double rows_ = 0;
  // Of each value but 0 as a share of its side of its range: how many, and their channels' squared
  // widths.
  Histogram counts_{};
  Histogram weights_{};
};

}  // namespace thinbit
