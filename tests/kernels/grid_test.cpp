// The kernels that read and write bytes on a grid.
#include <bit>
#include <cmath>
#include <random>

#include "kernels/harness.h"
#include "tensor/grid.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

using GridTest = KernelTest;
FOR_EACH_ISA(GridTest);

// Random bytes. Scales are powers of two, so that small sums of their values are exact.
struct Bytes {
  Bytes(int64_t rows, int64_t columns, uint32_t seed)
      : grid({0.5F, 2, 0.25F}, {0, 255, 77}), data(rows * columns) {
    grid = grid.part(0, columns);
    std::minstd_rand random(seed + 1);
    for (uint8_t& byte : data) byte = random() % 256;
  }
  Operand operand() const {
    return {data.data(), grid.channels(), grid.scales.data(), grid.zeros.data(),
            grid.inverses.data()};
  }
  float value(int64_t index) const {
    const int64_t channel = index % grid.channels();
    return (static_cast<float>(data[index]) - grid.zeros[channel]) * grid.scales[channel];
  }
  float byte_for(float x, int64_t index) const {
    const int64_t channel = index % grid.channels();
    return std::clamp(std::nearbyint(x / grid.scales[channel]) + grid.zeros[channel], 0.0F, 255.0F);
  }

  Grid grid;
  Guarded<uint8_t> data;
};

// Takes from each level what would pass half_block_sum, so that most sums end right at it.
void bound(const Guarded<uint8_t>& codes, int64_t count) {
  for (int64_t first = 0; first < count; first += block_codes) {
    int sums[2][2] = {};
    for (int64_t i = first; i < first + block_codes; ++i) {
      const int level = codes[i] - 128;
      int& sum = sums[half_of(i)][level < 0 ? 1 : 0];
      const int size = std::min(std::abs(level), half_block_sum - sum);
      sum += size;
      codes[i] = static_cast<uint8_t>(128 + (level < 0 ? -size : size));
    }
  }
}

TEST_P(GridTest, ProductsOfBytesAreExactOverPartialTilesAndAtTheEndsOfTheRange) {
  const WeightFormat format{
      .encoding = Encoding::int8, .group = min_group, .scales = Scales::channel, .is_signed = true};
  for (int64_t channels = 1; channels <= 140; channels += 5) {
    const int64_t depth = 16 * (1 + channels % 7);
    const int64_t rows = 1 + channels % 37;
    const PanelLayout layout(format, depth);
    const Bytes inputs(rows, depth, 1);
    const Bytes codes(channels, depth, 2);
    std::fill_n(inputs.data.begin(), depth, 255);
    std::fill_n(codes.data.begin(), depth, channels % 2 * 255);
    const bool is_bounded = channels % 3 != 0;
    if (is_bounded) bound(codes.data, channels * depth);
    const Guarded<std::byte> matrix(layout.matrix_bytes(channels));
    WeightRow row;
    row.reset(format.in_panels(), depth);
    for (int64_t channel = 0; channel < channels; ++channel) {
      std::copy_n(&codes.data[channel * depth], depth, row.codes.begin());
      store_channel(layout, row, channel, matrix.data());
    }
    ASSERT_EQ(has_bounded_blocks(layout, matrix.data(), channels), is_bounded);
    // Only the difference from another row is the same on every CPU.
    const auto sums_of = [&](const Guarded<uint8_t>& bytes) {
      const Guarded<int32_t> sums(rows * channels);
      kernels.matmul({layout,
                      matrix.data(),
                      reinterpret_cast<std::byte*>(bytes.data()),
                      depth,
                      {0, depth},
                      {.output = {sums.data(), channels}, .columns = channels},
                      0,
                      is_bounded ? ByteInputs::bounded_weights : ByteInputs::any_weights},
                     {0, rows}, {0, channels}, nullptr);
      return sums.values();
    };
    const std::vector<int32_t> sums = sums_of(inputs.data);
    const std::vector<int32_t> zeros = sums_of(Guarded<uint8_t>(rows * depth));
    for (int64_t i = 0; i < rows * channels; ++i) {
      int expected = 0;
      for (int64_t k = 0; k < depth; ++k)
        expected +=
            inputs.data[i / channels * depth + k] * (codes.data[i % channels * depth + k] - 128);
      ASSERT_EQ(sums[i] - zeros[i], expected) << channels << " channels, at " << i;
    }
  }
}

TEST_P(GridTest, CombiningRoundsToTheNearestEvenByteAndStopsAtTheEnds) {
  for (int64_t columns = 1; columns <= 35; ++columns) {
    const int64_t rows = 1 + 3 * columns % 40;
    const Bytes a(rows, columns, 1);
    const Bytes b(1, columns, 2);
    const Bytes result(rows, columns, 3);
    Operand row = b.operand();
    row.stride = 0;
    kernels.combine({Operation::subtract, a.operand(), row, false, result.operand(), columns},
                    rows);
    const Guarded<float> sums(columns);
    kernels.sum_rows(a.operand(), rows, columns, sums.data());
    for (int64_t i = 0; i < rows * columns; ++i) {
      ASSERT_EQ(result.data[i], result.byte_for(a.value(i) - b.value(i % columns), i));
      sums[i % columns] -= a.value(i);
    }
    ASSERT_EQ(sums.values(), std::vector<float>(columns));
  }
  const Bytes result(1, 6, 1);
  Guarded<float> floats(std::vector{1.25F, -5.0F, 0.375F, 1e30F, -INFINITY, NAN});
  kernels.combine({Operation::first, {floats.data()}, {}, false, result.operand(), 6}, 1);
  EXPECT_EQ(result.data.values(), (std::vector<uint8_t>{2, 253, 79, 255, 0, 0}));
}

TEST_P(GridTest, TheUsualEpiloguesGiveTheBitsOfAnyOther) {
  constexpr int64_t rows = 13;
  constexpr int64_t columns = 37;
  const Guarded<float> bias(normal_values(columns, 1));
  const Guarded<float> scales(normal_values(columns, 2, 0.01F));
  const Bytes residual(rows, columns, 3);
  for (int choice = 0; choice < 8 * activation_count; ++choice) {
    const bool has_integers = (choice & 1) != 0;
    const Guarded<float> sums(normal_values(rows * columns, 4, has_integers ? 300 : 3));
    for (float& sum : sums) sum = has_integers ? std::bit_cast<float>(static_cast<int>(sum)) : sum;
    // No vector is whole in a single column.
    const auto finished = [&](int64_t width) {
      const Bytes bytes(rows, columns, 5);
      const Guarded<float> floats(rows * columns);
      for (int64_t at = 0; at < columns; at += width) {
        const auto from = [&](const Bytes& x) {
          return Operand{&x.data[at], columns, &x.grid.scales[at], &x.grid.zeros[at],
                         &x.grid.inverses[at]};
        };
        kernels.reduce({&sums[at], columns},
                       {.bias = &bias[at],
                        .activation = static_cast<Activation>(choice / 8),
                        .activates_last = true,
                        .residual = (choice & 2) != 0 ? from(residual) : Operand{},
                        .output = (choice & 4) != 0 ? from(bytes) : Operand{&floats[at], columns},
                        .columns = width,
                        .scales = has_integers ? &scales[at] : nullptr},
                       rows);
      }
      return std::pair(bytes.data.values(), floats.values());
    };
    ASSERT_EQ(finished(columns), finished(1)) << choice;
  }
}

// The row of the input under a tap, or -1 outside the image.
int64_t under(const Window& window, int64_t row, int64_t tap) {
  const auto [images, y, x] = window;
  const int64_t down =
      row / x.outputs % y.outputs * y.stride - y.padding + tap / x.taps * y.dilation;
  const int64_t across = row % x.outputs * x.stride - x.padding + tap % x.taps * x.dilation;
  if (down < 0 || down >= y.size || across < 0 || across >= x.size) return -1;
  return (row / x.outputs / y.outputs * y.size + down) * x.size + across;
}

TEST_P(GridTest, SlidingAndGatheringFollowAnyWindow) {
  std::minstd_rand random(1);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  const auto some_axis = [&] {
    return WindowAxis{up_to(16), up_to(7), up_to(3), up_to(2), up_to(3) - 1, up_to(9)};
  };
  for (int round = 0; round < 100; ++round) {
    const Window window{up_to(2), some_axis(), some_axis()};
    const int64_t channels = up_to(70);
    const int64_t rows = window.output_rows();
    const Bytes x(window.input_rows(), channels, round);
    const Guarded<float> weights(window.taps() * channels);
    for (float& weight : weights) weight = static_cast<float>(up_to(9) - 5);
    const Guarded<std::byte> scratch(slide_scratch_bytes(window));
    const auto slide = [&](float* factors) {
      const Guarded<float> output(rows * channels);
      const Slide job{window,
                      x.operand(),
                      {factors, channels},
                      {.output = {output.data(), channels}, .columns = channels}};
      kernels.slide(job, {0, 1}, {0, channels}, scratch.data());
      kernels.slide(job, {1, window.images * window.y.outputs}, {0, channels}, scratch.data());
      return output.values();
    };
    const std::vector<float> sums = slide(weights.data());
    const std::vector<float> maxima = slide(nullptr);
    const Bytes padding(1, channels, 9);
    const Guarded<uint8_t> patches(rows * window.taps() * channels);
    const auto bytes = [](const Guarded<uint8_t>& data) {
      return reinterpret_cast<std::byte*>(data.data());
    };
    kernels.gather({window, bytes(x.data), channels, channels, bytes(padding.data)}, {0, rows},
                   bytes(patches), window.taps() * channels);

    for (int64_t i = 0; i < rows * channels; ++i) {
      float sum = 0;
      float most = -INFINITY;
      for (int64_t tap = 0; tap < window.taps(); ++tap) {
        const int64_t pixel = under(window, i / channels, tap);
        const int64_t at = pixel * channels + i % channels;
        ASSERT_EQ(patches[(i / channels * window.taps() + tap) * channels + i % channels],
                  pixel < 0 ? padding.data[i % channels] : x.data[at]);
        if (pixel < 0) continue;
        sum += x.value(at) * weights[tap * channels + i % channels];
        most = std::max(most, x.value(at));
      }
      ASSERT_EQ(sums[i], sum) << "round " << round << ", at " << i;
      ASSERT_EQ(maxima[i], most) << "round " << round << ", at " << i;
    }
  }
}

}  // namespace
}  // namespace thinbit
