// Codecs (see float_codecs.h) that decode to unsigned bytes: levels plus level_offset.
#pragma once

#include <bit>

#include "kernels/vectors.h"
#include "tensor/weight_format.h"

namespace thinbit {

template <class Isa, bool Bounded>
struct Int8Codec {
  using Words = typename Isa::Words;
  using Sums = Words;
  // What any codec of the same kind becomes when its panel is unpacked for many rows.
  using Unpacked = Int8Codec;
  static constexpr bool is_integer = true;
  static constexpr int block_inputs = 16;
  static constexpr int steps = 4;
  static constexpr int64_t block_bytes = 4 * chunk_bytes;

  THINBIT_INLINE static Words decode(const std::byte* block, int step) {
    return Simd<Isa>::template load<Words>(block + step * chunk_bytes);
  }
  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    return Bounded ? Isa::dot_bounded(sums, weights, inputs) : Isa::dot(sums, weights, inputs);
  }
  THINBIT_INLINE static typename Isa::Ints total(Sums sums) {
    return Bounded ? Isa::widen(sums) : typename Isa::Ints(sums);
  }
};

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
struct Int4Codec : BoundedInt8Codec<Isa> {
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
