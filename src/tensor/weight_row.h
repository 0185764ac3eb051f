// One channel of a weight matrix, in no file's layout. Importers fill it, and packers store it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tensor/weight_format.h"

namespace thinbit {

// Storing rounds these to the types that the format has for them.
struct Factors {
  std::vector<float> coarse;  // One for the channel, one for each span of two_level, or none.
  std::vector<float> fine;    // One for each group, or none.
};

struct WeightRow {
  // Sizes the vectors that the format uses, and sets any coarse factors to 1. Codes cover whole
  // groups; those past the last input are 0.
  void reset(const WeightFormat& row_format, int64_t input_count);

  // Makes it a row of f32 values, unless it has a float format, and returns them.
  std::span<float> to_floats();

  WeightFormat format;
  int64_t inputs = 0;
  std::vector<float> values;  // For a float format, and the rest for an integer one.
  std::vector<uint8_t> codes;
  Factors scales;
  Factors offsets;  // Zero points have no coarse factor.
};

// Resets `row` and fills it. Any number of threads may call it at once.
using RowReader = std::function<void(int64_t index, WeightRow& row)>;

// The scalar definition of the integer formats: the weights of one group, with any rotation undone.
void dequantize_group(const WeightFormat& format, const uint8_t* codes, float scale, float offset,
                      float* weights) noexcept;

// The weights carry the rotation's whole normalization.
void rotate_weights(std::span<float> group);

}  // namespace thinbit
