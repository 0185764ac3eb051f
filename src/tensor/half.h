// The two 16-bit float types, as bit patterns. Narrowing rounds to the nearest even value.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "tensor/dtype.h"

namespace thinbit {

constexpr float bf16_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

// For finite values.
constexpr uint16_t float_to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

float f16_to_float(uint16_t bits);
uint16_t float_to_f16(float value);

// From f16 or bf16.
void widen_halves(DType dtype, std::span<const uint16_t> halves, float* out);

}  // namespace thinbit
