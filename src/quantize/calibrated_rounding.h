// Rounds a matrix so that its outputs change least, for the inputs that calibration saw.
#pragma once

#include "ops/sources.h"
#include "quantize/moments.h"

namespace thinbit {

struct RoundedMatrix {
  std::vector<WeightRow> rows;
  std::vector<float> mean_errors;  // By channel: the exact output less that of the rounded weights.
};

// The format has f16 scales and no offsets. With a grid it is grid_format, and the result is within
// half_block_sum.
RoundedMatrix round_with_feedback(const Constant& matrix, const WeightFormat& format,
                                  const Grid* grid, const InputMoments& moments,
                                  const Workers& workers);

}  // namespace thinbit
