#include "quantize/calibrated_rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sizes.h"
#include "quantize/feedback.h"
#include "quantize/grid_weights.h"
#include "quantize/pack_constants.h"
#include "quantize/rounding.h"

namespace thinbit {
namespace {

// One group of a channel, in the order of the format.
struct Group {
  std::span<const float> weights;
  std::span<const float> targets;  // The weights, with the feedback from the later groups.
  FloatMatrix shares;              // Within the group.
  std::span<uint8_t> codes;
  std::span<float> errors;
};

class GroupFitter {
 public:
  explicit GroupFitter(const WeightFormat& format) : rounder_(format) {}

  // Returns the scale.
  float fit(const Group& group) const {
    std::array<float, max_group> copy;
    std::ranges::copy(group.targets, copy.begin());
    float scale = rounder_.round(std::span(copy).first(group.codes.size()), group.codes);
    for (;; scale = std::nextafter(1.005F * scale, 2 * scale)) {
      round(group, scale, [](size_t, float steps) { return steps; });
      if (rounder_.is_within_bound(group.codes)) return scale;
    }
  }

  // The group is a block. What a weight may not have, the weights before it make up for.
  void fit_on_grid(const Group& group, float scale) const {
    std::array<std::array<float, 2>, 2> sums{};  // By half, and by sign.
    round(group, scale, [&](size_t input, float steps) {
      float& sum = sums[half_of(input)][steps < 0 ? 1 : 0];
      const float size = std::min(half_block_sum - sum, std::nearbyint(std::abs(steps)));
      sum += size;
      return std::copysign(size, steps);
    });
  }

 private:
  template <class Limit>
  void round(const Group& group, float scale, Limit limit) const {
    std::array<float, max_group> targets;
    std::ranges::copy(group.targets, targets.begin());
    for (size_t k = group.codes.size(); k-- > 0;) {
      group.codes[k] = rounder_.nearest_code(limit(k, scale == 0 ? 0 : targets[k] / scale));
      const float error = group.errors[k] =
          group.weights[k] - rounder_.level(group.codes[k]) * scale;
      const float* const shares = group.shares.row(static_cast<int64_t>(k));
      for (size_t i = 0; i < k; ++i) targets[i] += error * shares[i];
    }
  }

  GroupRounder rounder_;
};

class MatrixRounder {
 public:
  MatrixRounder(const Constant& matrix, const WeightFormat& format, const Grid* grid,
                const InputMoments& moments, const Workers& workers)
      : matrix_(matrix),
        layout_(format.in_panels(), matrix.type.columns),
        is_on_grid_(grid != nullptr),
        span_(moments.span),
        kernels_(workers.kernels),
        fitter_(format),
        scales_(layout_.padded_inputs, 1),
        means_(layout_.padded_inputs) {
    std::vector<float> means = moments.means();
    for (int64_t i = 0; i < layout_.inputs; ++i) {
      if (is_on_grid_) scales_[i] = grid->scales[i % grid->channels()];
      // The weights carry the rotation's normalization, and the inputs have none.
      means[i] *= static_cast<float>(format.rotated ? format.group : 1) / scales_[i];
    }
    arrange_weights(format, means, means_);
    for (int64_t first = 0; first < layout_.padded_inputs; first += span_) {
      const Range inputs{first, std::min(first + span_, layout_.padded_inputs)};
      shares_.push_back(feedback_.emplace_back(moments, inputs, scales_, format, workers).shares());
    }
  }

  void round(Range channels, RoundedMatrix& result) const {
    const int64_t count = channels.end - channels.begin;
    const int64_t width = layout_.padded_inputs;
    std::vector<float> storage(3 * count * width);
    const Piece piece{{storage.data(), count, width, width},
                      {&storage[count * width], count, width, width},
                      {&storage[2 * count * width], count, width, width},
                      std::span(result.rows).subspan(channels.begin, count)};
    for (int64_t i = 0; i < count; ++i)
      read(channels.begin + i, {piece.weights.row(i), piece.weights.row(i + 1)}, piece.rows[i]);
    std::copy_n(piece.weights.data, count * width, piece.targets.data);
    for (int64_t first = (width - 1) / max_group * max_group; first >= 0; first -= max_group) {
      const Range inputs{first, std::min(first + max_group, width)};
      const Range later{inputs.end, std::min(first / span_ * span_ + span_, width)};
      feed_back(piece, later, inputs);
      for (int64_t end = inputs.end; end > first; end -= layout_.format.group) {
        const Range group{end - layout_.format.group, end};
        feed_back(piece, {end, inputs.end}, group);
        for (int64_t i = 0; i < count; ++i) round_group(piece, i, group);
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      if (!is_on_grid_) split_scales(piece.rows[i].scales);
      result.mean_errors[channels.begin + i] = static_cast<float>(
          std::inner_product(means_.begin(), means_.end(), piece.errors.row(i), 0.0));
    }
  }

 private:
  // Some channels, with a row for each.
  struct Piece {
    FloatMatrix weights;
    FloatMatrix targets;
    FloatMatrix errors;
    std::span<WeightRow> rows;
  };

  void read(int64_t channel, std::span<float> weights, WeightRow& result) const {
    WeightRow row;
    read_finite(matrix_, {}, channel, row);
    const std::span<float> values = row.to_floats();
    std::ranges::transform(values, scales_, values.begin(), std::multiplies{});
    arrange_weights(layout_.format, values, weights);
    result.reset(layout_.format, layout_.inputs);
    if (is_on_grid_) result.scales.coarse = {bounded_scale(weights)};
  }

  // Of the errors of some inputs, to others in their span.
  FloatMatrix shares(Range from, Range to) const {
    const int64_t start = to.begin / span_ * span_;
    return shares_[start / span_].part({from.begin - start, from.end - start},
                                       {to.begin - start, to.end - start});
  }

  void feed_back(const Piece& piece, Range from, Range to) const {
    if (from.begin == from.end) return;
    const Range all{0, piece.errors.rows};
    add_product(kernels_, piece.errors.part(all, from), shares(from, to),
                piece.targets.part(all, to));
  }

  void round_group(const Piece& piece, int64_t index, Range inputs) const {
    const int64_t size = layout_.format.group;
    const auto part = [&](const FloatMatrix& all) {
      return std::span(all.row(index) + inputs.begin, size);
    };
    WeightRow& row = piece.rows[index];
    const Group group{part(piece.weights), part(piece.targets), shares(inputs, inputs),
                      std::span(row.codes).subspan(inputs.begin, size), part(piece.errors)};
    if (is_on_grid_) return fitter_.fit_on_grid(group, row.scales.coarse.front());
    row.scales.fine[inputs.begin / size] = fitter_.fit(group);
  }

  const Constant& matrix_;
  PanelLayout layout_;
  bool is_on_grid_;
  int64_t span_;
  const Kernels& kernels_;
  GroupFitter fitter_;
  // By padded input.
  std::vector<float> scales_;
  std::vector<float> means_;
  // By span.
  std::vector<Feedback> feedback_;
  std::vector<FloatMatrix> shares_;
};

}  // namespace

RoundedMatrix round_with_feedback(const Constant& matrix, const WeightFormat& format,
                                  const Grid* grid, const InputMoments& moments,
                                  const Workers& workers) {
  const int64_t channels = matrix.type.rows.size;
  RoundedMatrix result{std::vector<WeightRow>(channels), std::vector<float>(channels)};
  const MatrixRounder rounder(matrix, format, grid, moments, workers);
  workers.pool.for_each(static_cast<int>(divide_up(channels, channel_unit)), [&](int piece, int) {
    const int64_t first = piece * channel_unit;
    rounder.round({first, std::min(first + channel_unit, channels)}, result);
  });
  return result;
}

}  // namespace thinbit
