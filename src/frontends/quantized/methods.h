// The values of `quant_method` that thinbit reads. Each function takes the quantization_config,
// and refuses one that it cannot follow.
#pragma once

#include <functional>
#include <optional>

#include "frontends/config.h"
#include "frontends/quantized/integer_matrix.h"

namespace thinbit {

// Nullopt if the module's weight is not quantized. Its tensors tell, so lists of modules to skip
// need no reading.
using MatrixFinder = std::function<std::optional<IntegerMatrix>(const Module&)>;

MatrixFinder awq_matrices(const Config& config);
MatrixFinder compressed_matrices(const Config& config);
MatrixFinder gptq_matrices(const Config& config);

}  // namespace thinbit
