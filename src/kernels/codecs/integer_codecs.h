// Codecs (see float_codecs.h) that decode to unsigned bytes: levels plus level_offset.
#pragma once

#include <type_traits>

#include "kernels/vectors.h"
#include "tensor/weight_format.h"

namespace thinbit {

template <class Isa, bool Bounded>
struct Int8Codec {
  using Words = typename Isa::Words;
  using Floats = typename Isa::Floats;
  using Sums = Words;
  // What any codec of the same kind becomes when its panel is unpacked for many rows.
  using Unpacked = Int8Codec;
  static constexpr bool is_integer = true;
  static constexpr bool is_paired = false;
  static constexpr bool has_short_sums = Bounded;
  static constexpr int input_limit = 127;
  static constexpr int block_inputs = 16;
  static constexpr int steps = 4;
  static constexpr int64_t block_bytes = 4 * chunk_bytes;

  THINBIT_INLINE static Words decode(const std::byte* block, int step) {
    return Simd<Isa>::template load<Words>(block + step * chunk_bytes);
  }
  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    return Bounded ? Isa::dot_bounded(sums, weights, inputs) : Isa::dot(sums, weights, inputs);
  }
  // Sums of 32 bits start from the bits of Simd::rounder, so they are floats already.
  THINBIT_INLINE static Floats scaled(Sums sums, Floats scale, Floats scaled_bias) {
    if constexpr (Isa::has_short_sums) {
      const auto total = Bounded ? Isa::widen(sums) : typename Isa::Ints(sums);
      return __builtin_convertvector(total, Floats) * scale;
    }
    return Isa::fma(Floats(sums), scale, scaled_bias);
  }
};

// Winograd's inner product, for CPUs that add bytes on twice as many units as they multiply them:
//
//   w1 x1 + w2 x2 = (w2 + x1) (w1 + x2) - w1 w2 - x1 x2
//
// The sums start from the channels' terms, a chunk of which comes before each group's codes. A
// row's term is in its GroupFooter, such that plain products reach the very same sums. Of each
// eight steps, six form pairs, which keeps both kinds of unit busy. The first weights of a pair are
// stored as signed bytes.
template <class Isa>
struct PairedCodec : Int8Codec<Isa, false> {
  using Words = typename Isa::Words;
  using Bytes = Vector<uint8_t, Isa::vector_bytes>;
  static constexpr bool is_paired = true;
  static constexpr int block_inputs = 32;
  static constexpr int steps = 8;
  static constexpr int paired_steps = 6;
  static constexpr int64_t block_bytes = steps * chunk_bytes;

  THINBIT_INLINE static Words dot_pair(Words sums, Words w1, Words w2, Words x1, Words x2) {
    return Isa::dot(sums, Words(Bytes(w2) + Bytes(x1)), Words(Bytes(w1) + Bytes(x2)));
  }
};

// For an encoding whose levels leave room for pairs.
template <class Isa, class Base, Encoding Kind>
struct Pairable : Base {
  using Unpacked = std::conditional_t<Isa::has_pairs, PairedCodec<Isa>, Base>;
  static constexpr int input_limit = Isa::has_pairs ? paired_input_limit(Kind) : Base::input_limit;
};

template <class Isa>
using Int7Codec = Pairable<Isa, Int8Codec<Isa, false>, Encoding::int7>;

template <class Isa>
using BoundedInt8Codec = Int8Codec<Isa, Isa::has_short_sums>;

template <class Isa>
struct Int6Codec : Int8Codec<Isa, false> {
  using Words = typename Isa::Words;
  static constexpr int64_t block_bytes = 3 * chunk_bytes;

  THINBIT_INLINE static Words decode(const std::byte* block, int step) {
    constexpr uint32_t low = 0x03030303;
    using Chunks = Int8Codec<Isa, false>;
    if (step < 3) return Chunks::decode(block, step) & ~low;
    return (Chunks::decode(block, 0) & low) << 2 | (Chunks::decode(block, 1) & low) << 4 |
           (Chunks::decode(block, 2) & low) << 6;
  }
};

template <class Isa>
struct Int4Codec : Pairable<Isa, BoundedInt8Codec<Isa>, Encoding::int4> {
  using Words = typename Isa::Words;
  static constexpr int64_t block_bytes = 2 * chunk_bytes;

  THINBIT_INLINE static Words decode(const std::byte* block, int step) {
    constexpr auto table = repeated_levels();
    const Words pairs = BoundedInt8Codec<Isa>::decode(block, step / 2);
    return Isa::look_up(Simd<Isa>::template load<Words>(&table),
                        pairs >> step % 2 * 4 & 0x0f0f0f0f);
  }

 private:
  static consteval std::array<uint8_t, Isa::vector_bytes> repeated_levels() {
    std::array<uint8_t, Isa::vector_bytes> bytes{};
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = int4_levels[i % 16] + level_offset;
    return bytes;
  }
};

}  // namespace thinbit
