#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.h"

namespace thinbit::fuzzing {
namespace {

// A seed that is refused no longer leads the fuzzer past the check that refuses it.
TEST(FuzzTargets, AcceptTheirSeeds) {
  for (const auto& [name, target] : targets()) {
    const Inputs seeds = target.seeds();
    EXPECT_GE(seeds.size(), target.entrances.size()) << name;
    for (size_t i = 0; i < seeds.size(); ++i) {
      EXPECT_NO_THROW(target.read(seeds[i])) << name << ", seed " << i + 1;
    }
  }
}

std::string damaged(std::string input, std::mt19937& random) {
  const size_t place = random() % input.size();
  if (random() % 2 == 0) return with_number_changed(input, random());
  if (random() % 4 == 0) return input.substr(0, place);
  input[place] = static_cast<char>(random());
  return input;
}

TEST(FuzzTargets, ThrowOnlyErrorsForDamagedSeeds) {
  std::mt19937 random(1);
  for (const auto& [name, target] : targets()) {
    int refused = 0;
    for (const std::string& seed : target.seeds()) {
      for (int attempt = 0; attempt < 20; ++attempt) {
        try {
          target.read(damaged(seed, random));
        } catch (const Error&) {
          ++refused;
        }
      }
    }
    EXPECT_GT(refused, 0) << name;
  }
}

}  // namespace
}  // namespace thinbit::fuzzing
