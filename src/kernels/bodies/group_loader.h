// Loads one group of a row of inputs into registers: padded with zeros, and rotated if asked.
#pragma once

#include "kernels/vectors.h"
#include "tensor/panel_layout.h"

namespace thinbit {

template <class Isa, int Group>
class GroupLoader {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr int lanes = Isa::lanes;
  static constexpr int vectors = Group / lanes;

 public:
  THINBIT_INLINE static void run(const PanelLayout& layout, const float* row, int64_t group,
                                 Floats* result) {
    const int64_t left = layout.inputs - group * Group;
    row += group * Group;
    float padded[Group];
    if (left < Group) {
      __builtin_memset(padded, 0, sizeof padded);
      __builtin_memcpy(padded, row, left * sizeof(float));
      row = padded;
    }
    Floats x[vectors];
    THINBIT_UNROLL
    for (int64_t i = 0; i < vectors; ++i) x[i] = S::load(row + i * lanes);
    if (layout.format.rotated) rotate(x);
    THINBIT_UNROLL
    for (int i = 0; i < vectors; ++i) result[i] = x[i];
  }

 private:
  template <int Distance = 1>
  THINBIT_INLINE static Floats hadamard_within(Floats x) {
    if constexpr (Distance < lanes) {
      const Floats signs = (S::lane_numbers() & Distance) == 0 ? S::splat(1) : S::splat(-1);
      return hadamard_within<2 * Distance>(Isa::fma(x, signs, S::template swap<Distance>(x)));
    }
    return x;
  }

  THINBIT_INLINE static void rotate(Floats (&x)[vectors]) {
    const auto* signs = reinterpret_cast<const float*>(&rotation_signs);
    THINBIT_UNROLL
    for (int64_t i = 0; i < vectors; ++i) x[i] = hadamard_within(x[i] * S::load(signs + i * lanes));
    THINBIT_UNROLL
    for (int distance = 1; distance < vectors; distance *= 2) {
      THINBIT_UNROLL
      for (int i = 0; i < vectors; ++i) {
        if ((i & distance) != 0) continue;
        const Floats difference = x[i] - x[i + distance];
        x[i] += x[i + distance];
        x[i + distance] = difference;
      }
    }
  }
};

}  // namespace thinbit
