#include <cmath>

#include "kernels/product.h"

namespace thinbit {
namespace {

using LookupTest = KernelTest;
FOR_EACH_ISA(LookupTest);

// Both algorithms on bit planes must give the bits that dot products give on panels.
void expect_same(const Kernels& kernels, WeightFormat format, PlaneTiles tiles, int64_t depth,
                 int64_t channels, const std::vector<float>& inputs,
                 const std::function<WeightRow(int64_t)>& weights_of) {
  const PackedProduct panels(kernels, format, depth, channels, inputs, weights_of);
  const std::vector<float> expected = panels.run(panels.rows);
  format.planes = {tiles.channels, tiles.indexes, kernels.vector_bytes, kernels.vector_bytes};
  const PackedProduct planes(kernels, format, depth, channels, inputs, weights_of);
  Matmul matmul;
  ASSERT_EQ(planes.run(planes.rows, matmul), expected) << format.name() << ", unpacked";
  matmul.lookup_rows = planes.rows;
  ASSERT_EQ(planes.run(planes.rows, matmul), expected) << format.name();
}

TEST_P(LookupTest, EveryFormatAndTileEqualsTheDotProducts) {
  uint32_t seed = 0;
  constexpr std::array<int64_t, 5> depths = {13, 64, 172, 300, 576};
  for (const WeightFormat& format : all_formats()) {
    if (!format.suits_planes()) continue;
    const int64_t depth = depths[++seed % depths.size()];
    const PlaneTiles tiles{128 * static_cast<int>(1 + seed % 3),
                           std::min(4 << seed / 3 % 4, format.group / index_inputs)};
    expect_same(kernels, format, tiles, depth, 1 + seed * 37 % 280,
                normal_values((1 + seed % 7) * depth, ~seed),
                [&](int64_t channel) { return random_row(format, depth, seed * 1000 + channel); });
  }
}

TEST_P(LookupTest, NoSumOverflows) {
  constexpr int64_t depth = 128;
  std::vector<float> inputs(depth, 1);
  inputs.resize(2 * depth, -1);
  inputs.resize(3 * depth, 0);
  inputs.resize(4 * depth, 3e15F);
  for (const WeightFormat& format : rounded_formats()) {
    if (!format.suits_planes()) continue;
    const int codes = code_count(format.traits());
    expect_same(kernels, format, {128, format.group / index_inputs}, depth, codes, inputs,
                [&](int64_t channel) {
                  WeightRow row = random_row(format, depth, 1);
                  std::ranges::fill(row.codes, channel);
                  return row;
                });
  }
}

TEST_P(LookupTest, APartOfTheInputsEqualsTheDotProducts) {
  constexpr int64_t depth = 1000;
  WeightFormat format = WeightFormat::named("int3 g32 two-level minimum");
  const auto weights_of = [format](int64_t channel) { return random_row(format, depth, channel); };
  const std::vector<float> inputs = normal_values(4 * depth, 1);
  Matmul part;
  part.depth = {512, 768};
  const std::vector<float> expected =
      PackedProduct(kernels, format, depth, 140, inputs, weights_of).run(4, part);
  format.planes = {128, 4, kernels.vector_bytes, kernels.vector_bytes};
  for (const int64_t lookup_rows : {0, 4}) {
    part.lookup_rows = lookup_rows;
    EXPECT_EQ(PackedProduct(kernels, format, depth, 140, inputs, weights_of).run(4, part),
              expected);
  }
}

}  // namespace
}  // namespace thinbit
