// The weights of a Linear whose inputs are bytes on a grid.
#pragma once

#include "ops/linear.h"
#include "ops/sources.h"

namespace thinbit {

// The sums of so many bytes times weights fit in 32 bits.
inline constexpr int64_t max_grid_inputs = 1 << 15;

// A scale at which the weights are within half_block_sum, with a little room for their rounding.
float bounded_scale(std::span<const float> weights);

// One channel in grid_format, with the codes that the model stores. The grid has one scale.
void read_stored_on_grid(const Constant& matrix, const Grid& grid, int64_t channel, WeightRow& row);

}  // namespace thinbit
