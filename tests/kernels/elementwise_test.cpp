#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/harness.h"

namespace thinbit {
namespace {

using ElementwiseTest = KernelTest;
FOR_EACH_ISA(ElementwiseTest);

TEST_P(ElementwiseTest, EveryLengthMatchesTheScalarFormula) {
  for (int64_t count = 1; count <= 70; ++count) {
    const Guarded<float> a(normal_values(count, 1, 5));
    const Guarded<float> b(normal_values(count, 2));
    const Guarded<float> out(count);
    const auto expect = [&](auto formula) {
      for (int64_t i = 0; i < count; ++i) {
        const double expected = formula(double{a[i]}, double{b[i]});
        ASSERT_NEAR(out[i], expected, 2e-6 * (1 + std::abs(expected))) << i << " of " << count;
      }
    };
    kernels.add(a.data(), b.data(), out.data(), count);
    expect(std::plus{});
    kernels.multiply(a.data(), b.data(), out.data(), count);
    expect(std::multiplies{});
    kernels.multiply_add(a.data(), b.data(), b.data(), out.data(), count);
    expect([](double x, double y) { return x * y + y; });
    kernels.activate(Activation::silu, a.data(), out.data(), count);
    expect([](double x, double) { return x / (1 + std::exp(-x)); });
    kernels.activate(Activation::gelu_tanh, a.data(), out.data(), count);
    expect([](double x, double) {
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    });
    kernels.activate(Activation::squared_relu, a.data(), out.data(), count);
    expect([](double x, double) { return std::max(x, 0.0) * std::max(x, 0.0); });
    const auto expect_activation = [&](Activation kind, double (*formula)(double)) {
      kernels.activate(kind, a.data(), out.data(), count);
      expect([&](double x, double) { return formula(x); });
    };
    expect_activation(Activation::relu, [](double x) { return std::max(x, 0.0); });
    expect_activation(Activation::relu6, [](double x) { return std::clamp(x, 0.0, 6.0); });
    expect_activation(Activation::gelu,
                      [](double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); });
    expect_activation(Activation::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
    expect_activation(Activation::hard_swish,
                      [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); });
    expect_activation(Activation::mish,
                      [](double x) { return x * std::tanh(std::log1p(std::exp(x))); });
    kernels.softmax(a.data(), out.data(), count);
    const double total = std::accumulate(a.begin(), a.end(), 0.0,
                                         [](double sum, double x) { return sum + std::exp(x); });
    expect([&](double x, double) { return std::exp(x) / total; });
    kernels.rms_norm(a.data(), b.data(), 0.5F, out.data(), count);
    const double squares = std::inner_product(a.begin(), a.end(), a.begin(), 0.0);
    expect([&](double x, double y) { return x * y / std::sqrt(squares / double(count) + 0.5); });
    kernels.layer_norm(a.data(), b.data(), b.data(), 0.5F, out.data(), count);
    const double mean = std::accumulate(a.begin(), a.end(), 0.0) / double(count);
    expect([&](double x, double y) {
      return (x - mean) * y / std::sqrt(squares / double(count) - mean * mean + 0.5) + y;
    });
    EXPECT_EQ(kernels.maximum(a.data(), count), std::ranges::max(a.values()));
  }
}

TEST_P(ElementwiseTest, RoughActivationsAreWithinTheirBoundAndExactAtZero) {
  std::vector<float> x = {0, -1e30F, 1e30F};
  for (int i = -3000; i <= 3000; ++i) x.push_back(static_cast<float>(i) / 128);
  std::vector<float> exact(x.size());
  std::vector<float> rough(x.size());
  for (const auto& [kind, rough_kind] : {std::pair(Activation::silu, Activation::rough_silu),
                                         std::pair(Activation::gelu, Activation::rough_gelu)}) {
    kernels.activate(kind, x.data(), exact.data(), std::ssize(x));
    kernels.activate(rough_kind, x.data(), rough.data(), std::ssize(x));
    EXPECT_EQ(rough[0], 0);
    for (size_t i = 0; i < x.size(); ++i) ASSERT_NEAR(rough[i], exact[i], 5e-4) << x[i];
  }
}

TEST_P(ElementwiseTest, RopeTurnsPairsInPlace) {
  for (int64_t half = 1; half <= 40; ++half) {
    const std::vector<float> before = normal_values(2 * half, 1);
    const Guarded<float> table(normal_values(2 * half, 2));
    const Guarded<float> row(before);
    kernels.rope(row.data(), table.data(), row.data(), half);
    for (int64_t i = 0; i < half; ++i) {
      EXPECT_EQ(row[i], before[i] * table[i] - before[half + i] * table[half + i]);
      EXPECT_EQ(row[half + i], before[half + i] * table[i] + before[i] * table[half + i]);
    }
  }
}

TEST_P(ElementwiseTest, ActivationsOfHugeValuesAreFinite) {
  for (const Activation kind :
       {Activation::silu, Activation::gelu_tanh, Activation::gelu, Activation::mish}) {
    std::vector<float> values = {3000, -3000, 1e15F};
    kernels.activate(kind, values.data(), values.data(), 3);
    EXPECT_EQ(values[0], 3000);
    EXPECT_NEAR(values[1], 0, 1e-25);
    EXPECT_EQ(values[2], 1e15F);
  }
}

TEST_P(ElementwiseTest, TheMaximumShowsAValueThatIsNotFinite) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    for (int64_t place = 0; place < 21; ++place) {
      std::vector<float> values(21, -1);
      values[place] = bad;
      EXPECT_TRUE(std::isnan(kernels.maximum(values.data(), 21)));
    }
  }
}

}  // namespace
}  // namespace thinbit
