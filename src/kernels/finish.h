// What kernels read and write, and what they do to their sums before they store them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/panel_layout.h"

namespace thinbit {

struct Range {
  int64_t begin;
  int64_t end;
};

enum class Activation : uint8_t {
  none,
  silu,
  gelu_tanh,
  squared_relu,
  relu,
  relu6,
  gelu,
  sigmoid,
  hard_sigmoid,  // x / 6 + 1 / 2, from 0 to 1.
  hard_swish,
  mish,
  // Within 0.0005, for layers whose products are rounded anyway.
  rough_silu,
  rough_gelu,
};
inline constexpr int activation_count = 13;

// A matrix of floats, or if it has scales, of bytes on a Grid.
struct Operand {
  void* data = nullptr;
  int64_t stride = 0;  // In elements.
  const float* scales = nullptr;
  const float* zeros = nullptr;
  const float* inverses = nullptr;
};

// output = activation(sums + bias) + residual
struct Finish {
  const float* bias = nullptr;  // One for each channel, or null.
  Activation activation = Activation::none;
  // If set, panels alternate: an output is activation(even panel) x odd panel.
  bool is_gated = false;
  bool activates_last = false;  // After the residual.
  Operand residual = {};
  Operand output = {};
  int64_t columns = 0;  // Of the output.
  // If set, the sums are integers, and there is a bias and no gate. One for each channel.
  const float* scales = nullptr;
  // Only for Kernels::reduce, and up to max_packed_results columns: packs each row of the output.
  const PanelLayout* packing = nullptr;
};
inline constexpr int64_t max_packed_results = 256;

// Matrices of sums to add up. They start at the first row that a call takes.
struct Partials {
  const float* sums = nullptr;
  int64_t row_stride = 0;
  int64_t count = 1;
  int64_t stride = 0;
};

}  // namespace thinbit
