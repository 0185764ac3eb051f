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

// Nullopt if that part of the module, such as "weight", is to be read as the floats that it holds.
using TensorFinder =
    std::function<std::optional<StoredTensor>(const Module&, std::string_view part)>;

TensorFinder bitnet_tensors(const Config& config);

}  // namespace thinbit
