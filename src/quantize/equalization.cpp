#include "quantize/equalization.h"

#include <algorithm>

#include "quantize/grid_weights.h"

namespace thinbit {

float best_equalization(const ValueStatistics& value,
                        std::span<const std::shared_ptr<const Constant>> matrices) {
  constexpr std::array strengths = {0.0F, 0.125F, 0.25F, 0.5F, 0.75F, 1.0F};
  const std::vector<float> variances = value.variances();
  const std::vector<float> shares = value.nonzero_shares();
  std::vector<Grid> grids;
  for (const float strength : strengths) grids.push_back(value.grid(strength, Clipping::min_max));
  // Each rounding adds an error in proportion to its step times what it multiplies, squared.
  std::array<double, strengths.size()> errors{};
  WeightRow row;
  std::vector<float> scaled;
  for (const auto& matrix : matrices) {
    for (int64_t channel = 0; channel < matrix->type.rows.size;
         channel += 1 + matrix->type.rows.size / 128) {
      matrix->read_row({}, channel, row);
      const std::span<const float> weights = row.to_floats();
      for (size_t i = 0; i < grids.size(); ++i) {
        scaled.resize(weights.size());
        double spread = 0;
        for (size_t k = 0; k < weights.size(); ++k) {
          const size_t place = k % variances.size();
          const double scale = grids[i].scales[place];
          scaled[k] = weights[k] * grids[i].scales[place];
          spread += variances[place] / (scale * scale);
          errors[i] += weights[k] * scale * weights[k] * scale * shares[place];
        }
        const double step = bounded_scale(scaled);
        errors[i] += spread * step * step;
      }
    }
  }
  return strengths[std::ranges::min_element(errors) - errors.begin()];
}

}  // namespace thinbit
