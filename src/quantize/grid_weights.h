// The weights of a Linear whose inputs are bytes on a grid.
#pragma once

#include "ops/linear.h"
#include "ops/sources.h"

namespace thinbit {

// One channel, in grid_format. Stored codes can keep their values if the grid has one scale.
void read_on_grid(const Constant& matrix, const Grid& grid, bool keeps_codes, int64_t channel,
                  WeightRow& row);

}  // namespace thinbit
