// A codec turns packed weights into vectors, and multiplies them with inputs.
//
// It reads a block of `block_bytes` in `steps` steps. Each step takes one 32-bit word of a packed
// row of inputs: one f32, two bf16 or four int8 values. A panel is Isa::panel_vectors wide.
#pragma once

#include <type_traits>

#include "kernels/vectors.h"
#include "tensor/panel_layout.h"

namespace thinbit {

template <class Isa>
struct F32Codec {
  using Sums = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr bool is_integer = false;
  static constexpr bool is_paired = false;
  // Whether each block fetches a little from Tile::lead on, even if it is not streamed.
  static constexpr bool fetches_ahead = false;
  // Whether its sums are short ones, which hold just one block.
  static constexpr bool widens_blocks = false;
  static constexpr int block_inputs = 4;
  static constexpr int inputs_per_word = 1;
  static constexpr uint32_t word_of_ones = 0x3f800000;
  static constexpr int steps = 4;
  static constexpr int64_t block_bytes = 4 * chunk_bytes;
  // Up to this many rows decode the weights straight from memory, so many panels at a time.
  static constexpr int streaming_rows = Isa::tile_rows;
  static constexpr int streaming_panels = 1;

  THINBIT_INLINE static Words decode(const std::byte* block, int64_t vector, int step) {
    return Simd<Isa>::template load<Words>(block + step * chunk_bytes + vector * Isa::vector_bytes);
  }
  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    return Isa::fma(Sums(weights), Sums(inputs), sums);
  }
  // Packs `inputs_per_word` vectors of inputs.
  THINBIT_INLINE static Words pack(const Sums* inputs) { return Words(inputs[0]); }
};

// bf16 weights with f32 inputs.
template <class Isa>
struct WidenedBf16Codec : F32Codec<Isa> {
  using Words = typename Isa::Words;
  static constexpr int64_t block_bytes = 2 * chunk_bytes;

  THINBIT_INLINE static Words decode(const std::byte* block, int64_t vector, int step) {
    const Words pairs = F32Codec<Isa>::decode(block, vector, step / 2);
    return step % 2 == 0 ? pairs << 16 : pairs & 0xffff0000;
  }
};

// f16 weights with f32 inputs.
template <class Isa>
struct F16Codec : WidenedBf16Codec<Isa> {
  using Words = typename Isa::Words;

  THINBIT_INLINE static Words decode(const std::byte* block, int64_t vector, int step) {
    const Words pairs = F32Codec<Isa>::decode(block, vector, step / 2);
    const auto halves =
        __builtin_convertvector(pairs >> step % 2 * 16, Vector<uint16_t, Isa::lanes>);
    return Words(Isa::load_f16(&halves));
  }
};

// bf16 weights with bf16 inputs.
template <class Isa>
struct NativeBf16Codec : F32Codec<Isa> {
  using Sums = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr int inputs_per_word = 2;
  static constexpr uint32_t word_of_ones = 0x3f803f80;
  static constexpr int steps = 2;
  static constexpr int64_t block_bytes = 2 * chunk_bytes;

  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    return Isa::dot_bf16(sums, weights, inputs);
  }
  THINBIT_INLINE static Words pack(const Sums* inputs) {
    return Isa::to_bf16(inputs[0], inputs[1]);
  }
};

template <class Isa>
using Bf16Codec =
    std::conditional_t<Isa::has_bf16_dot, NativeBf16Codec<Isa>, WidenedBf16Codec<Isa>>;

}  // namespace thinbit
