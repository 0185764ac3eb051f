// Between numbers and their integer codes. Constant codes keep their values; a pair that rounds an
// activation becomes a Quantize and a Dequantize; and anything else is float arithmetic.
#pragma once

#include "frontends/onnx/call.h"

namespace thinbit {

struct CodeFactors {
  Tensor scale;
  Tensor zero;  // It has the type of the codes.
  int64_t axis = 1;
  int64_t block = 0;
};

Tensor quantize(const Call& call, const Tensor& x, const CodeFactors& factors);
Tensor dequantize(const Call& call, const Tensor& codes, const CodeFactors& factors);

}  // namespace thinbit
