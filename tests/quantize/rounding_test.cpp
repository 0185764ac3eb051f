#include "quantize/rounding.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <set>

#include "support/formats.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

// The squared error of a trip through a format, as a share of the weights' energy.
double relative_error(WeightFormat format, const std::vector<float>& weights, int64_t channel = 0) {
  const PanelLayout layout(format, std::ssize(weights));
  std::vector<std::byte> matrix(layout.matrix_bytes(channel + 1));
  WeightRow row = float_row(weights);
  ChannelPacker(layout).pack(row, channel, matrix.data());
  std::vector<float> loaded(weights.size());
  load_channel(layout, matrix.data(), channel, loaded.data());
  double error = 0;
  double energy = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    error += std::pow(double{loaded[i]} - weights[i], 2);
    energy += std::pow(double{weights[i]}, 2);
  }
  return error / energy;
}

TEST(Rounding, EachEncodingKeepsItsAccuracyAtAnyMagnitude) {
  const std::vector<std::pair<WeightFormat, double>> limits = {
      {{Encoding::f32}, 0},
      {{Encoding::bf16}, 4e-6},
      {{Encoding::int8, 64, true}, 4e-5},
      {{Encoding::int7, 128, true}, 1.9e-4},
      {{Encoding::int7, 64, true}, 1.5e-4},
      {{Encoding::int6, 64, true}, 6e-4},
      {{Encoding::int5, 64, true}, 2.5e-3},
      {{Encoding::normal4, 64, true}, 7.5e-3},
      {{Encoding::normal3, 64}, 0.03},
      {{Encoding::normal2, 64}, 0.115},
      {{Encoding::ternary, 128}, 0.2},
      {{Encoding::sign1, 128}, 0.38}};
  for (const auto& [format, limit] : limits) {
    for (const float deviation : {1e-34F, 0.02F, 1e25F}) {
      EXPECT_LE(relative_error(format, normal_values(4096, 1, deviation)), limit) << format.name();
    }
  }
}

TEST(Rounding, TheRotationSpreadsAnOutlierAndAnOffset) {
  std::vector<float> spiky = normal_values(1024, 1);
  for (size_t i = 0; i < spiky.size(); i += 64) spiky[i] = 10;
  EXPECT_LT(relative_error({Encoding::normal4, 64, true}, spiky),
            relative_error({Encoding::normal4, 64, false}, spiky));
  EXPECT_LT(relative_error({Encoding::normal4, 64, true}, std::vector<float>(64, 3)), 0.01);
}

TEST(Rounding, TernaryWeightsHaveThreeLevels) {
  const PanelLayout layout({Encoding::ternary, 128}, 1024);
  std::vector<std::byte> matrix(layout.matrix_bytes(1));
  WeightRow row = float_row(normal_values(1024, 1));
  ChannelPacker(layout).pack(row, 0, matrix.data());
  load_channel(layout, matrix.data(), 0, row);
  EXPECT_EQ(std::set(row.codes.begin(), row.codes.end()), (std::set<uint8_t>{1, 2, 3}));
}

TEST(Rounding, AnyWidthAndChannelComesBack) {
  EXPECT_TRUE(rc::check([] {
    const WeightFormat format{
        *rc::gen::element(Encoding::int8, Encoding::int7, Encoding::int6, Encoding::normal4),
        *rc::gen::element(16, 32, 64), *rc::gen::arbitrary<bool>()};
    const auto weights = normal_values(*rc::gen::inRange(1, 400), *rc::gen::arbitrary<uint32_t>());
    RC_ASSERT(relative_error(format, weights, *rc::gen::inRange(0, 200)) < 0.03);
  }));
}

}  // namespace
}  // namespace thinbit
