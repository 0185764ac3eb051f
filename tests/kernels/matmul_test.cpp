#include <cmath>

#include "kernels/product.h"

namespace thinbit {
namespace {

double tolerance_of(const WeightFormat& format) {
  return std::array{0.1, 0.012, 1e-5}[format.arithmetic()];
}

using MatmulTest = KernelTest;
FOR_EACH_ISA(MatmulTest);

TEST_P(MatmulTest, EveryFormatAndPartialTileMatchesTheScalarDefinition) {
  uint32_t seed = 0;
  constexpr std::array<int64_t, 7> depths = {13, 31, 64, 172, 576, 896, 1152};
  for (const WeightFormat& format : all_formats()) {
    const int64_t depth = depths[++seed % depths.size()];
    const int64_t channels = 1 + seed * 37 % 70;
    const int64_t rows = kernels.tile_rows + 1 + seed % kernels.tile_rows;
    const PackedProduct product(
        kernels, format, depth, channels, normal_values(rows * depth, ~seed),
        [&](int64_t channel) { return random_row(format, depth, seed * 100 + channel); });
    product.expect_accurate(tolerance_of(format));
    const std::vector<float> whole = product.run(rows);
    for (int64_t cut = 1; cut <= kernels.tile_rows; ++cut) {
      ASSERT_EQ(product.run(cut), whole) << format.name() << ", " << cut << " rows at once";
    }
  }
}

TEST_P(MatmulTest, ARowStreamsALongPanelAsManyRowsReadIt) {
  constexpr int64_t depth = 4500;
  for (const char* name : {"int8 g128", "normal4 g64 bf16-inputs", "int3 g16 two-level minimum",
                           "int4 g128 f32-scales zero-point", "ternary g128 channel-scales"}) {
    const WeightFormat format = WeightFormat::named(name);
    const int64_t rows = kernels.tile_rows + 1;
    const PackedProduct product(
        kernels, format, depth, 20, normal_values(rows * depth, 1),
        [&](int64_t channel) { return random_row(format, depth, channel); });
    product.expect_accurate(tolerance_of(format));
    EXPECT_EQ(product.run(1), product.run(rows)) << name;
  }
}

TEST_P(MatmulTest, APartOfTheInputsEqualsZerosForTheRest) {
  constexpr int64_t depth = 700;
  constexpr int64_t first = 256;
  const int64_t rows = kernels.tile_rows + 1;
  const std::vector<float> inputs = normal_values(rows * depth, 1);
  for (const char* name : {"f32", "f16", "bf16", "int8 g128 rotated", "normal4 g64 bf16-inputs",
                           "int3 g16 two-level minimum"}) {
    const WeightFormat format = WeightFormat::named(name);
    const auto weights_of = [&](int64_t channel) { return random_row(format, depth, channel); };
    const PackedProduct whole(kernels, format, depth, 70, inputs, weights_of);
    std::vector<float> later = inputs;
    for (int64_t row = 0; row < rows; ++row) std::fill_n(&later[row * depth], first, 0);
    const std::vector<float> expected =
        PackedProduct(kernels, format, depth, 70, later, weights_of).run(rows);
    Matmul part;
    part.depth = {first, whole.layout.padded_inputs};
    EXPECT_EQ(whole.run(rows, part), expected) << name;
    EXPECT_EQ(whole.run(1, part), expected) << name;
  }
}

TEST_P(MatmulTest, ExtremeValuesStayAccurate) {
  constexpr int64_t depth = 256;
  for (const WeightFormat& format : rounded_formats()) {
    std::vector<float> weights = normal_values(4 * depth, 1);
    std::fill_n(&weights[0], 128, 0);
    std::fill_n(&weights[depth], depth, 0);
    for (float& weight : std::span(&weights[2 * depth], depth)) weight *= 1e-30F;
    std::vector<float> inputs = normal_values(4 * depth, 2);
    inputs[7] = 3000;
    std::fill_n(&inputs[depth], depth, 0);
    std::fill_n(&inputs[2 * depth + 128], 128, 0);
    for (float& input : std::span(&inputs[3 * depth], depth)) input *= 1e5F;
    PackedProduct(kernels, format, depth, weights, inputs).expect_accurate(tolerance_of(format));
  }
}

// Inputs that equal the weights give the largest sums there are, and all at the ends of the range.
TEST_P(MatmulTest, NoSumSaturates) {
  constexpr int64_t depth = 128;
  std::vector<float> patterns;
  for (const int64_t period : {1, 2, 4, 16, 32, 128}) {
    for (const float sign : {1.0F, -1.0F}) {
      for (const float rest : {0.0F, -sign}) {
        for (int64_t i = 0; i < depth; ++i) patterns.push_back(i % period < 2 ? sign : rest);
      }
    }
  }
  for (const WeightFormat& format : rounded_formats()) {
    PackedProduct(kernels, format, depth, patterns, patterns).expect_accurate(0.5);
    if (!format.is_integer() || format.traits().is_bounded) continue;
    // Imported codes may all be the lowest or the highest, which rounding would not give.
    PackedProduct(kernels, format, depth, 2, patterns, [&](int64_t channel) {
      WeightRow row = random_row(format, depth, 1);
      std::ranges::fill(row.codes, channel * (code_count(format.traits()) - 1));
      return row;
    }).expect_accurate(0.5);
  }
}

TEST_P(MatmulTest, ANanInputReachesEveryOutput) {
  for (const WeightFormat& format : rounded_formats()) {
    std::vector<float> inputs = normal_values(200, 1);
    inputs[130] = NAN;
    for (const float output :
         PackedProduct(kernels, format, 200, normal_values(600, 2), inputs).run(1)) {
      ASSERT_TRUE(std::isnan(output)) << format.name();
    }
  }
}

TEST_P(MatmulTest, TheEpilogueEqualsItsSimpleOps) {
  constexpr int64_t depth = 64;
  constexpr int64_t rows = 14;
  for (const int64_t columns : {1, 16, 37, 64}) {
    const int64_t channels = round_up(columns, panel_channels) + columns;
    const PackedProduct product(kernels, {Encoding::normal4, 64, true}, depth,
                                normal_values(channels * depth, 1, 0.2F),
                                normal_values(rows * depth, 2));
    const Guarded<float> bias(normal_values(channels, 3));
    const Guarded<float> residual(normal_values(rows * columns, 4, 1e5F));
    const std::vector<float> sums = product.run(rows);
    for (const Activation gate :
         {Activation::silu, Activation::gelu_tanh, Activation::squared_relu}) {
      Matmul epilogue;
      epilogue.finish = {.bias = bias.data(),
                         .activation = gate,
                         .is_gated = true,
                         .residual = {residual.data(), columns},
                         .columns = columns};
      const std::vector<float> fused = product.run(rows, epilogue);
      for (int64_t i = 0; i < rows * columns; ++i) {
        const auto biased = [&](int64_t at) {
          return sums[i / columns * channels + at] + bias[at];
        };
        const int64_t even = i % columns + i % columns / panel_channels * panel_channels;
        float activated = biased(even);
        kernels.activate(gate, &activated, &activated, 1);
        ASSERT_EQ(fused[i], activated * biased(even + panel_channels) + residual[i]) << i;
      }
    }
  }
}

}  // namespace
}  // namespace thinbit
