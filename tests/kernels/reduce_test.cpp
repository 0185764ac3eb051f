#include "kernels/harness.h"

namespace thinbit {
namespace {

using ReduceTest = KernelTest;
FOR_EACH_ISA(ReduceTest);

struct Reduction {
  Reduction(int64_t row_count, int64_t column_count, int64_t partial_count)
      : rows(row_count), columns(column_count), count(partial_count) {}

  std::vector<float> separately(const Kernels& kernels, Activation activation) const {
    std::vector<float> all(sums.begin(), sums.begin() + size);
    float* const out = all.data();
    for (int64_t i = 1; i < count; ++i) kernels.add(out, &sums[i * size], out, size);
    for (int64_t at = 0; at < size; at += columns)
      kernels.add(out + at, bias.data(), out + at, columns);
    kernels.activate(activation, out, out, size);
    kernels.add(out, residual.data(), out, size);
    return all;
  }

  void fused(const Kernels& kernels, Activation activation, float* output, int64_t stride,
             const PanelLayout* packing = nullptr) const {
    const Finish finish{.bias = bias.data(),
                        .activation = activation,
                        .residual = {residual.data(), columns},
                        .output = {output, stride},
                        .columns = columns,
                        .packing = packing};
    kernels.reduce({sums.data(), columns, count, size}, finish, rows);
  }

  int64_t rows;
  int64_t columns;
  int64_t count;
  int64_t size = rows * columns;
  Guarded<float> sums{normal_values(count * size, 1)};
  Guarded<float> bias{normal_values(columns, 2)};
  Guarded<float> residual{normal_values(size, 3, 10)};
};

TEST_P(ReduceTest, ItEqualsTheSeparateKernelsInPlaceOrNot) {
  for (int64_t columns = 1; columns <= 140; ++columns) {
    for (int kind = 0; kind < activation_count; ++kind) {
      const auto activation = static_cast<Activation>(kind);
      const Reduction reduction(1 + columns % 9, columns, 1 + (columns + kind) % 15);
      const std::vector<float> expected = reduction.separately(kernels, activation);
      const Guarded<float> output(reduction.size);
      reduction.fused(kernels, activation, output.data(), columns);
      ASSERT_EQ(output.values(), expected) << columns << " columns, activation " << kind;
      reduction.fused(kernels, activation, reduction.sums.data(), columns);
      ASSERT_TRUE(std::ranges::equal(reduction.sums.first(reduction.size), expected));
    }
  }
}

TEST_P(ReduceTest, ManyLargePartialsEqualTheSeparateKernels) {
  for (const auto [rows, columns] : {std::array{90, 250}, {1, 7001}}) {
    const Reduction reduction(rows, columns, 9);
    const std::vector<float> expected = reduction.separately(kernels, Activation::silu);
    reduction.fused(kernels, Activation::silu, reduction.sums.data(), columns);
    ASSERT_TRUE(std::ranges::equal(reduction.sums.first(reduction.size), expected));
  }
}

TEST_P(ReduceTest, RequantizingEqualsAPackAfterwards) {
  for (const char* name : {"int8 g128 rotated", "int4 g32", "normal4 g64 bf16-inputs", "bf16"}) {
    for (const int64_t columns : {int64_t{5}, int64_t{64}, max_packed_results}) {
      const PanelLayout layout(WeightFormat::named(name), columns);
      const int64_t stride = layout.packed_row_bytes;
      const Reduction reduction(3, columns, 4);
      const std::vector<float> floats = reduction.separately(kernels, Activation::relu);
      std::vector<std::byte> expected(3 * stride);
      for (int64_t row = 0; row < 3; ++row) {
        kernels.pack(layout, &floats[row * columns], &expected[row * stride]);
      }
      const Guarded<std::byte> packed(3 * stride);
      reduction.fused(kernels, Activation::relu, reinterpret_cast<float*>(packed.data()),
                      stride / 4, &layout);
      ASSERT_EQ(packed.values(), expected) << name << ", " << columns << " columns";
    }
  }
}

}  // namespace
}  // namespace thinbit
