// The arithmetic of merging. Every CPU gives the same bits.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/weights.h"

namespace thinbit {

// Reads the rows of base + gain x left x right as f32, in the order of the inputs. `left` is
// [channels, rank] and `right` is [rank, inputs].
RowReader add_product(const StoredTensor& base, std::vector<float> left,
                      const std::vector<float>& right, float gain);

// DoRA scales each row of a linear layer, or each column of an embedding, to a Euclidean norm.
RowReader with_row_norms(RowReader read_row, std::vector<float> norms);
RowReader with_column_norms(RowReader read_row, int64_t rows, std::vector<float> norms);

}  // namespace thinbit
