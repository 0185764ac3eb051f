#include "generate/sampler.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/errors.h"

namespace thinbit {
namespace {

const std::vector<float> chances = {0.05F, 0.4F, 0.1F, 0.3F, 0.15F};

// `weights` need not add up to 1.
void expect_draws(const Sampling& settings, const std::vector<double>& weights) {
  constexpr int draws = 20000;
  Sampler sampler(choose_kernels(""), settings, std::ssize(chances));
  std::vector<Token> history;
  std::vector<double> counts(chances.size());
  for (int draw = 0; draw < draws; ++draw) {
    std::vector<float> logits = chances;
    for (float& logit : logits) logit = std::log(logit) + 40;
    history.push_back(sampler.pick(logits, history));
    ++counts.at(history.back());
  }
  double total = 0;
  for (const double weight : weights) total += weight;
  for (size_t i = 0; i < weights.size(); ++i) {
    EXPECT_NEAR(counts[i] / draws, weights[i] / total, weights[i] == 0 ? 0 : 0.012) << i;
  }
}

TEST(Sampler, DrawsFromWhatEachSettingLeaves) {
  expect_draws({}, {0, 1, 0, 0, 0});
  expect_draws({.temperature = 1}, {5, 40, 10, 30, 15});
  expect_draws({.temperature = 0.5}, {25, 1600, 100, 900, 225});
  expect_draws({.temperature = 1, .top_k = 2}, {0, 40, 0, 30, 0});
  expect_draws({.temperature = 1, .top_k = 99}, {5, 40, 10, 30, 15});
  expect_draws({.temperature = 1, .top_p = 0.75}, {0, 40, 0, 30, 15});
  expect_draws({.temperature = 1, .min_p = 0.2}, {0, 40, 10, 30, 15});
  // Top-p sees the chances that top-k left: 70 of 85 is past 0.8.
  expect_draws({.temperature = 1, .top_k = 3, .top_p = 0.8}, {0, 40, 0, 30, 0});
}

TEST(Sampler, ADrawDependsOnTheSeedAndThePositionAlone) {
  const auto draw = [](Sampler& sampler, size_t position) {
    std::vector<float> logits(1000);
    return sampler.pick(logits, std::vector<Token>(position));
  };
  const Sampling settings{.temperature = 1, .seed = 7};
  Sampler used(choose_kernels(""), settings, 1000);
  Sampler fresh(choose_kernels(""), settings, 1000);
  EXPECT_NE(draw(used, 1), draw(used, 2));
  EXPECT_EQ(draw(used, 3), draw(fresh, 3));
}

TEST(Sampler, RefusesBadSettingsAndLogits) {
  const Kernels& kernels = choose_kernels("");
  EXPECT_THAT([&] { Sampler(kernels, {.temperature = NAN}, 2); }, fails_with("temperature"));
  EXPECT_THAT([&] { Sampler(kernels, {.top_p = 1.5}, 2); }, fails_with("top-p"));
  std::vector<float> logits = {0, NAN};
  EXPECT_THAT([&] { Sampler(kernels, {}, 2).pick(logits, {}); }, fails_with("not finite"));
}

}  // namespace
}  // namespace thinbit
