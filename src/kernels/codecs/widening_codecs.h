// Codecs (see float_codecs.h) for integer weights and bf16 inputs. A CPU without a bf16 dot product
// keeps the inputs as f32.
//
// A code becomes a float exactly, and its group's scale multiplies the sum. So the weights keep
// their values, and a few rows get the same bits as many.
#pragma once

#include "kernels/codecs/byte_codecs.h"
#include "kernels/codecs/float_codecs.h"

namespace thinbit {

// Reads codes that are floats already. Of four bf16 inputs, one word has 0 and 2, the next 1 and 3.
template <class Isa>
struct WideCodec : std::conditional_t<Isa::has_bf16_dot, NativeBf16Codec<Isa>, F32Codec<Isa>> {
  using Floats = typename Isa::Floats;
  static constexpr bool is_integer = true;

  THINBIT_INLINE static Floats scaled(Floats sums, Floats /*scale*/, Floats /*scaled_bias*/) {
    return sums;
  }
};

template <class Isa, Encoding Kind>
struct WideningCodec : WideCodec<Isa> {
  using S = Simd<Isa>;
  using Words = typename Isa::Words;
  using Bytes = ByteCodec<Isa, Kind>;
  static constexpr int per_word = WideCodec<Isa>::inputs_per_word;
  // Seven bits fit in the mantissa of a bf16 that starts out as 128.
  static constexpr bool fills_mantissa = per_word == 2 && Bytes::reach < 128;
  // What the floats add to the levels.
  static constexpr int reach = Bytes::reach + (fills_mantissa ? 128 : 0);
  static constexpr int block_inputs = Bytes::block_inputs;
  static constexpr int steps = block_inputs / per_word;
  static constexpr int64_t block_bytes = Bytes::block_bytes;
  // More rows are bound by the arithmetic, and one panel would wait for its chain of sums.
  static constexpr int streaming_rows = 2;
  static constexpr int streaming_panels = Isa::float_panels < 2 ? 2 : Isa::float_panels;

  THINBIT_INLINE static Words decode(const std::byte* block, int64_t vector, int step) {
    constexpr int parts = 4 / per_word;
    const Words bytes = Bytes::decode(block, vector, step / parts) >> step % parts * 8;
    if constexpr (fills_mantissa) return (bytes & 0x00ff00ff) | 0x43004300;
    const auto first = Words(S::to_floats(bytes & 255));
    if constexpr (per_word == 1) return first;
    return first >> 16 | Words(S::to_floats(bytes >> 16 & 255));
  }
};

}  // namespace thinbit
