#include "quantize/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace thinbit {
namespace {

constexpr int levels = 255;
constexpr double kept_by_percentile = 0.99999;
// Samples that come later pass a narrow channel's range, so it has this much of the widest at
// least.
constexpr float least_share = 1.0F / 64;

double squared_error(std::span<const double> weights, int64_t kept) {
  const double step = static_cast<double>(kept) / levels;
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
  for (int64_t level = 0; level < levels; ++level) {
    const auto step =
        counts.subspan(kept * level / levels, kept * (level + 1) / levels - kept * level / levels);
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

ValueStatistics::ValueStatistics(int64_t channels, float equalization)
    : equalization_(equalization), least_(channels), most_(channels), sums_(channels) {}

void ValueStatistics::add_range(const Buffer& values) {
  for (int64_t row = 0; row < values.type.rows.size; ++row) {
    const float* const x = values.row(row);
    for (size_t i = 0; i < sums_.size(); ++i) {
      least_[i] = std::min(least_[i], x[i]);
      most_[i] = std::max(most_[i], x[i]);
      sums_[i] += x[i];
    }
  }
  rows_ += values.type.rows.size;
  require(std::isfinite(std::reduce(sums_.begin(), sums_.end())), "its input is not finite");
}

void ValueStatistics::add_histogram(const Buffer& values) {
  const auto [least, most] = ranges();
  for (int64_t row = 0; row < values.type.rows.size; ++row) {
    const float* const x = values.row(row);
    for (size_t i = 0; i < sums_.size(); ++i) {
      if (x[i] == 0) continue;
      const float share = x[i] / (x[i] < 0 ? least[i] : most[i]);
      const int bin = share >= 0 && share < 1 ? static_cast<int>(share * bins) : bins - 1;
      counts_[bin] += 1;
      weights_[bin] += double{most[i] - least[i]} * (most[i] - least[i]);
    }
  }
}

std::vector<float> ValueStatistics::means() const {
  std::vector<float> means(sums_.size());
  std::ranges::transform(sums_, means.begin(), [&](double sum) {
    return static_cast<float>(sum / static_cast<double>(std::max<int64_t>(rows_, 1)));
  });
  return means;
}

std::pair<std::vector<float>, std::vector<float>> ValueStatistics::ranges() const {
  const float lowest = std::ranges::min(least_);
  const float highest = std::ranges::max(most_);
  const float widest = std::max(highest - lowest, 1e-20F);
  std::vector<float> least = least_;
  std::vector<float> most = most_;
  for (size_t i = 0; i < least.size(); ++i) {
    const float own = most[i] - least[i];
    const float width = widest * std::pow(std::max(own / widest, least_share), equalization_);
    // The room to spare goes to each side as far as other channels use that side.
    const float room = widest - own;
    const float below = room > 0 ? (least[i] - lowest) / room : 0;
    least[i] -= std::max(width - own, 0.0F) * std::min(below, 1.0F);
    most[i] = std::max(most[i], least[i] + width);
  }
  return {least, most};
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
    for (int64_t kept = bins - 16; kept > levels; kept -= 16) {
      if (const double each = cost(kept); each < least_cost)
        std::tie(least_cost, best) = std::pair(each, kept);
    }
  }
  return static_cast<double>(best) / bins;
}

Grid ValueStatistics::grid(Clipping clipping) const {
  const auto share = static_cast<float>(share_to_keep(clipping));
  auto [zeros, scales] = ranges();
  for (size_t i = 0; i < scales.size(); ++i) {
    const float width = scales[i] - zeros[i];
    scales[i] = width * share / levels;
    zeros[i] = std::nearbyint(std::abs(zeros[i]) / width * levels);
  }
  return {scales, zeros};
}

}  // namespace thinbit
