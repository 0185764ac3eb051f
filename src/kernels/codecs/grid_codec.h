// The codec (see float_codecs.h) for weights that are signed bytes, and inputs that are unsigned
// bytes on a Grid.
#pragma once

#include "kernels/codecs/float_codecs.h"

namespace thinbit {

// One sum covers all the inputs, as for floats, whose bits hold it.
template <class Isa>
struct GridCodec : F32Codec<Isa> {
  using Sums = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr int block_inputs = block_codes;
  static constexpr int inputs_per_word = 4;

  // What a signed dot product takes from the inputs is also missing from the sums of the zero
  // points.
  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    if constexpr (Isa::has_signed_weights) inputs ^= 128 * each_byte;
    if constexpr (Isa::has_short_sums) return Sums(Isa::dot_any(Words(sums), inputs, weights));
    return Sums(Isa::dot(Words(sums), inputs, weights));
  }
};

// For a CPU with short sums, and weights within half_block_sum.
template <class Isa>
struct BoundedGridCodec : GridCodec<Isa> {
  using Words = typename Isa::Words;
  using Sums = Words;
  static constexpr bool widens_blocks = true;

  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    return Isa::dot_bounded(sums, inputs, weights);
  }
};

}  // namespace thinbit
