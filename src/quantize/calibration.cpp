#include "quantize/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace thinbit {
namespace {

constexpr int grid_steps = 255;
constexpr double kept_by_percentile = 0.99999;
// Later samples pass a channel's own range, and by far if it is rarely active. So it gets this much
// more, and then as much as any channel would have lacked with only half of the samples.
constexpr float headroom = 1.5F;
constexpr float least_share = 1.0F / 64;

double squared_error(std::span<const double> weights, int64_t kept) {
  const double step = static_cast<double>(kept) / grid_steps;
  double error = 0;
  for (int64_t bin = 0; bin < std::ssize(weights); ++bin) {
    const double past = static_cast<double>(bin - kept) + 0.5;
    error += weights[bin] * (step * step / 12 + (past > 0 ? past * past : 0));
  }
  return error;
}

// From the clipped histogram to the one with a step for each level, as in TensorRT.
double divergence(std::span<const double> counts, int64_t kept) {
  const double clipped = std::reduce(counts.begin() + kept, counts.end());
  const double inside = std::reduce(counts.begin(), counts.begin() + kept);
  double sum = 0;
  for (int64_t level = 0; level < grid_steps; ++level) {
    const auto step = counts.subspan(kept * level / grid_steps,
                                     kept * (level + 1) / grid_steps - kept * level / grid_steps);
    const auto used = static_cast<double>(std::ssize(step) - std::ranges::count(step, 0.0));
    const double q = std::max(std::reduce(step.begin(), step.end()) / std::max(used, 1.0), 1e-3) /
                     std::max(inside, 1.0);
    for (const double& count : step) {
      const double p = (count + (&count == &counts[kept - 1] ? clipped : 0)) / (inside + clipped);
      if (p > 0) sum += p * std::log(p / q);
    }
  }
  return sum;
}

}  // namespace

void ValueStatistics::add_range(const Buffer& values) {
  std::swap(channels_, other_half_);
  for (int64_t row = 0; row < values.type.rows.size; ++row) {
    const float* x = values.row(row);
    for (Channel& channel : channels_) {
      const float value = *x++;
      channel.least = std::min(channel.least, value);
      channel.most = std::max(channel.most, value);
      channel.sum += value;
      channel.squares += double{value} * value;
      channel.nonzeros += static_cast<int>(value != 0);
    }
  }
  rows_ += static_cast<double>(values.type.rows.size);
  require(std::ranges::all_of(
              channels_, [](const Channel& channel) { return std::isfinite(channel.squares); }),
          "a value is not finite");
}

void ValueStatistics::add_histogram(float equalization, const Buffer& values) {
  const std::vector<Channel> ranges = widened(equalization);
  for (int64_t row = 0; row < values.type.rows.size; ++row) {
    const float* x = values.row(row);
    for (const Channel& range : ranges) {
      const float value = *x++;
      const float share = value / (value < 0 ? range.least : range.most);
      const int bin = share >= 0 && share < 1 ? static_cast<int>(share * bins) : bins - 1;
      const double count = static_cast<int>(value != 0);
      counts_[bin] += count;
      weights_[bin] += count * (range.most - range.least) * (range.most - range.least);
    }
  }
}

std::vector<float> ValueStatistics::averages(double Channel::* total) const {
  std::vector<float> result(channels_.size());
  std::ranges::transform(channels_, other_half_, result.begin(),
                         [&](const Channel& a, const Channel& b) {
                           return static_cast<float>((a.*total + b.*total) / rows_);
                         });
  return result;
}

std::vector<float> ValueStatistics::means() const { return averages(&Channel::sum); }
std::vector<float> ValueStatistics::nonzero_shares() const { return averages(&Channel::nonzeros); }

std::vector<float> ValueStatistics::variances() const {
  std::vector<float> result = averages(&Channel::squares);
  std::ranges::transform(result, means(), result.begin(), [](float square, float mean) {
    return std::max(square - mean * mean, 0.0F);
  });
  return result;
}

std::vector<ValueStatistics::Channel> ValueStatistics::widened(float equalization) const {
  std::vector<Channel> result = channels_;
  float surprise = 0;
  for (size_t i = 0; i < result.size(); ++i) {
    const Channel& other = other_half_[i];
    const float narrower = std::min(result[i].most - result[i].least, other.most - other.least);
    result[i] = {std::min(result[i].least, other.least), std::max(result[i].most, other.most)};
    surprise = std::max(surprise, result[i].most - result[i].least - headroom * narrower);
  }
  const float lowest = std::ranges::min(result, {}, &Channel::least).least;
  const float widest = std::max(std::ranges::max(result, {}, &Channel::most).most - lowest, 1e-20F);
  for (Channel& channel : result) {
    const float own = channel.most - channel.least;
    const float width =
        std::max(widest * std::pow(std::max(own / widest, least_share), equalization),
                 std::min(widest, headroom * own + surprise));
    // The room to spare goes to each side as far as other channels use that side.
    const float below =
        widest > own ? std::min((channel.least - lowest) / (widest - own), 1.0F) : 0;
    channel.least -= (width - own) * below;
    channel.most = std::max(channel.most, channel.least + width);
  }
  return result;
}

double ValueStatistics::share_to_keep(Clipping clipping) const {
  const double total = std::reduce(counts_.begin(), counts_.end());
  if (clipping == Clipping::min_max || total == 0) return 1;
  int64_t best = bins;
  if (clipping == Clipping::percentile) {
    for (double past = 0;
         best > 1 && (past += counts_[best - 1]) <= total * (1 - kept_by_percentile);)
      --best;
  } else {
    const auto cost = [&](int64_t kept) {
      return clipping == Clipping::kl ? divergence(counts_, kept) : squared_error(weights_, kept);
    };
    double least_cost = cost(bins);
    for (int64_t kept = bins - 16; kept > grid_steps; kept -= 16) {
      if (const double each = cost(kept); each < least_cost)
        std::tie(least_cost, best) = std::pair(each, kept);
    }
  }
  return static_cast<double>(best) / bins;
}

Grid ValueStatistics::grid(float equalization, Clipping clipping) const {
  const auto share = static_cast<float>(share_to_keep(clipping));
  std::vector<float> scales;
  std::vector<float> zeros;
  for (const Channel& range : widened(equalization)) {
    const float width = range.most - range.least;
    scales.push_back(width * share / grid_steps);
    zeros.push_back(std::nearbyint(std::abs(range.least) / width * grid_steps));
  }
  return {scales, zeros};
}

}  // namespace thinbit
