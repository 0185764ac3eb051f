#pragma once

#include <cstdint>
#include <functional>

#include "tensor/weight_row.h"

namespace thinbit {

// For a matrix whose rows are cheap to read only once something has been loaded for all of them.
// The first read calls `load`, and its reader is dropped after `rows` reads. So a model that is
// packed holds only the matrices in work, and one that is already cached loads none.
RowReader on_demand(int64_t rows, std::function<RowReader()> load);

}  // namespace thinbit
