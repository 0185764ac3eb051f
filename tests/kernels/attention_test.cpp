#include <cmath>
#include <numeric>

#include "kernels/harness.h"

namespace thinbit {
namespace {

constexpr int64_t tokens = 150;

// One KV head that has read `tokens` random tokens.
struct Head {
  Head(Encoding encoding, int64_t head_width, int64_t heads, int64_t window, float sharpness)
      : width(head_width),
        keys(normal_values(tokens * width, 1)),
        values(normal_values(tokens * width, 2)),
        queries(normal_values(tokens * heads * width, 3)),
        attend{.cache = CacheLayout(encoding, width),
               .heads = heads,
               .window = window,
               .scale = sharpness / std::sqrt(static_cast<float>(width)),
               .queries = queries.data(),
               .query_stride = heads * width,
               .output_stride = heads * width} {
    for (int64_t token = 0; token < tokens; ++token) {
      if (token % block_tokens == 0) {
        table.push_back(blocks.emplace_back(attend.cache.head_bytes).data());
      }
      attend.cache.store(&keys[token * width], &values[token * width], token % block_tokens,
                         table.back());
    }
    attend.blocks = table.data();
  }

  std::vector<float> run(const Kernels& kernels, int64_t rows_at_once) {
    const Guarded<float> output(std::ssize(queries));
    const Guarded<std::byte> scratch(attend_scratch_bytes(attend.cache));
    attend.output = output.data();
    const int64_t rows = tokens * attend.heads;
    for (int64_t row = 0; row < rows; row += rows_at_once) {
      kernels.attend(attend, {row, std::min(rows, row + rows_at_once)}, scratch.data());
    }
    return output.values();
  }

  std::vector<double> reference(int64_t row) const {
    const int64_t end = row / attend.heads + 1;
    std::vector<double> mixed(width);
    double total = 0;
    for (int64_t token = attend.window > 0 ? std::max<int64_t>(end - attend.window, 0) : 0;
         token < end; ++token) {
      const float* key = &keys[token * width];
      const double weight =
          std::exp(attend.scale * std::inner_product(key, key + width, &queries[row * width], 0.0));
      total += weight;
      for (int64_t i = 0; i < width; ++i) mixed[i] += weight * values[token * width + i];
    }
    for (double& value : mixed) value /= total;
    return mixed;
  }

  int64_t width;
  std::vector<float> keys;
  std::vector<float> values;
  Guarded<float> queries;
  Attend attend;
  std::vector<Guarded<std::byte>> blocks;
  std::vector<std::byte*> table;
};

void expect_right(const Kernels& kernels, Head head, double tolerance) {
  const std::vector<float> output = head.run(kernels, max_attend_rows);
  for (int64_t row = 0; row < tokens * head.attend.heads; ++row) {
    const std::vector<double> expected = head.reference(row);
    for (int64_t i = 0; i < head.width; ++i) {
      ASSERT_NEAR(output[row * head.width + i], expected[i], tolerance) << "row " << row;
    }
  }
  for (const int64_t cut : {1, 2, 3, 4, 5, 6, 7, 13}) ASSERT_EQ(head.run(kernels, cut), output);
}

using AttentionTest = KernelTest;
FOR_EACH_ISA(AttentionTest);

TEST_P(AttentionTest, MatchesSoftmaxHoweverTheRowsAreCut) {
  struct Case {
    int64_t width, heads, window;
  };
  for (const auto [width, heads, window] :
       {Case{2, 1, 0}, {20, 3, 1}, {64, 4, 0}, {80, 2, 64}, {128, 2, 70}, {256, 1, 9}}) {
    SCOPED_TRACE(width);
    expect_right(kernels, {Encoding::f32, width, heads, window, 1}, 1e-5);
    expect_right(kernels, {Encoding::bf16, width, heads, window, 1}, 0.03);
  }
}

TEST_P(AttentionTest, ScoresPastTheRangeOfExpStayFinite) {
  expect_right(kernels, {Encoding::f32, 64, 2, 0, 80}, 1e-3);
}

TEST_P(AttentionTest, PackingABlockEqualsStoringItsTokens) {
  for (const Encoding encoding : {Encoding::f32, Encoding::bf16}) {
    for (int64_t count = 1; count <= block_tokens; count += 7) {
      const CacheLayout cache(encoding, 2 + 2 * (count * 5 % 40));
      const Guarded<float> keys(normal_values(count * cache.width, 1));
      const Guarded<float> values(normal_values(count * cache.width, 2));
      const Guarded<std::byte> stored(cache.head_bytes);
      for (int64_t i = 0; i < count; ++i)
        cache.store(&keys[i * cache.width], &values[i * cache.width], i, stored.data());
      const Guarded<std::byte> packed(cache.head_bytes);
      kernels.pack_cache(cache, {keys.data(), cache.width}, {values.data(), cache.width}, count,
                         packed.data());
      ASSERT_EQ(packed.values(), stored.values()) << tokens << " tokens of " << cache.width;
    }
  }
}

}  // namespace
}  // namespace thinbit
