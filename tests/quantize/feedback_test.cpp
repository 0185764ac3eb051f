#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "ops/linear.h"
#include "quantize/calibrated_rounding.h"
#include "quantize/rounding.h"
#include "support/random.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

constexpr int64_t channel_count = 70;
constexpr int64_t input_count = 300;
constexpr int64_t samples = 2000;

class FeedbackTest : public testing::Test {
 protected:
  // Each input is mostly the one before, and the first is always 0.
  FeedbackTest() {
    for (int64_t i = 0; i < samples * input_count; ++i)
      x[i] = i % input_count == 0 ? 0 : 0.95F * x[i - 1] + 0.3F * x[i] + 0.05F;
    std::fill_n(weights.begin(), input_count, 0);
  }

  RoundedMatrix rounded(const WeightFormat& format, const Grid* grid, int threads) {
    ThreadPool pool(threads);
    const Workers workers{choose_kernels(""), pool};
    InputMoments moments(input_count, 256);
    moments.add({{Element::f32, {Symbol::none, samples}, input_count},
                 reinterpret_cast<std::byte*>(x.data()),
                 input_count * 4},
                std::nullopt, samples, workers);
    const Constant matrix(
        "w", {Element::f32, {Symbol::none, channel_count}, input_count, Packing{}},
        [&](const WeightFormat&, int64_t channel, WeightRow& row) { row = exact_row(channel); });
    return round_with_feedback(matrix, format, grid, moments, workers);
  }

  WeightRow exact_row(int64_t channel) const {
    WeightRow row;
    row.reset({}, input_count);
    std::copy_n(&weights[channel * input_count], input_count, row.values.begin());
    return row;
  }

  struct Errors {
    std::vector<double> means;
    double squares = 0;
    bool is_bounded = false;
  };
  // Of the outputs, once the rows are packed. They hold the scale.
  Errors errors_of(std::vector<WeightRow> rows, const WeightFormat& format, float scale = 1) {
    const PanelLayout layout(format, input_count);
    std::vector<std::byte> bytes(layout.matrix_bytes(channel_count));
    Errors errors{std::vector<double>(channel_count)};
    std::vector<float> found(input_count);
    for (int64_t channel = 0; channel < channel_count; ++channel) {
      ChannelPacker(layout).pack(rows[channel], channel, bytes.data());
      load_channel(layout, bytes.data(), channel, found.data());
      for (int64_t i = 0; i < input_count; ++i)
        found[i] = weights[channel * input_count + i] - found[i] / scale;
      for (int64_t row = 0; row < samples; ++row) {
        const double error =
            std::inner_product(found.begin(), found.end(), &x[row * input_count], 0.0);
        errors.means[channel] += error / samples;
        errors.squares += error * error;
      }
    }
    errors.is_bounded = format.is_signed && has_bounded_blocks(layout, bytes.data(), channel_count);
    return errors;
  }

  std::vector<float> x = normal_values(samples * input_count, 1);
  std::vector<float> weights = normal_values(channel_count * input_count, 2);
};

TEST_F(FeedbackTest, LosesLessThanRoundingEachWeightAndKeepsTheBound) {
  for (const char* name : {"int7 g128 rotated", "int5 g64 rotated", "normal4 g64", "int3 g16"}) {
    const WeightFormat format = WeightFormat::named(name);
    const RoundedMatrix result = rounded(format, nullptr, 3);
    std::vector<WeightRow> plain;
    for (int64_t channel = 0; channel < channel_count; ++channel)
      plain.push_back(exact_row(channel));
    const Errors errors = errors_of(result.rows, format);
    EXPECT_LT(errors.squares, errors_of(plain, format).squares / 2) << name;
    for (int64_t channel = 0; channel < channel_count; ++channel) {
      ASSERT_NEAR(result.mean_errors[channel], errors.means[channel], 0.02) << name;
      const std::span<const uint8_t> codes = result.rows[channel].codes;
      for (size_t i = 0; i < codes.size(); i += format.group)
        ASSERT_TRUE(GroupRounder(format).is_within_bound(codes.subspan(i, format.group)));
    }
  }
}

TEST_F(FeedbackTest, WeightsOnAGridAreBoundedAndTheSameOnAnyThreads) {
  const Grid grid({0.25F}, {128});
  const RoundedMatrix result = rounded(grid_format, &grid, 3);
  const Errors errors = errors_of(result.rows, grid_format, 0.25F);
  EXPECT_TRUE(errors.is_bounded);
  EXPECT_LT(errors.squares / (channel_count * samples * input_count), 2e-4);
  for (int64_t channel = 0; channel < channel_count; ++channel)
    ASSERT_NEAR(result.mean_errors[channel], errors.means[channel], 1e-4);
  EXPECT_EQ(rounded(grid_format, &grid, 1).mean_errors, result.mean_errors);
}

TEST_F(FeedbackTest, InputsPastTheRangeOfTheMomentsGetNoFeedback) {
  for (float& value : x) value *= 1e25F;
  const WeightFormat format = WeightFormat::named("int7 g128 rotated");
  EXPECT_LT(errors_of(rounded(format, nullptr, 1).rows, format).squares / 1e50,
            1e-3 * channel_count * samples * input_count);
}

}  // namespace
}  // namespace thinbit
