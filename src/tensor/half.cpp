#include "tensor/half.h"

#include <vector>

namespace thinbit {
namespace {

// Baseline x86-64 converts f16 by a library call, which is many times slower than a look-up.
const std::vector<float>& every_f16() {
  static const std::vector<float> table = [] {
    std::vector<float> values(1 << 16);
    for (size_t bits = 0; bits < values.size(); ++bits) values[bits] = f16_to_float(bits);
    return values;
  }();
  return table;
}

}  // namespace

float f16_to_float(uint16_t bits) { return static_cast<float>(std::bit_cast<_Float16>(bits)); }
uint16_t float_to_f16(float value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }

void widen_halves(DType dtype, std::span<const uint16_t> halves, float* out) {
  if (dtype == DType::bf16) {
    for (const uint16_t bits : halves) *out++ = bf16_to_float(bits);
  } else {
    const float* table = every_f16().data();
    for (const uint16_t bits : halves) *out++ = table[bits];
  }
}

}  // namespace thinbit
