#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace thinbit {

inline std::vector<float> normal_values(int64_t count, uint32_t seed, float deviation = 1) {
  std::mt19937 engine(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(engine);
  return values;
}

}  // namespace thinbit
