// Any CPU with 128-bit vectors, such as SSE2 and NEON. This also defines what an Isa must offer.
#pragma once

#include "kernels/vectors.h"

namespace thinbit {

struct Portable : VectorTypes<4> {
  static constexpr const char* name = "portable";
  // The register tile for many rows.
  static constexpr int tile_rows = 2;
  static constexpr int float_panels = 1;
  // Fewer where that leaves registers for the float totals beside the integer sums.
  static constexpr int integer_panels = 1;
  static constexpr int registers = 16;
  static constexpr int lookup_rows = 0;  // As in Kernels.
  // Whether there is a dot_bounded, which keeps two 16-bit sums in a lane, and a widen.
  static constexpr bool has_short_sums = true;
  // Whether there are a load_first(from, count) and a store_first(to, floats, count).
  static constexpr bool has_masks = false;
  // The same for a byte in each lane: load_first_bytes and store_first_bytes.
  static constexpr bool has_byte_masks = false;
  // Without those, there may be a narrow(values), which gives them as bytes that stop at 255.
  // Whether PairedCodec is faster than plain dot products.
  static constexpr bool has_pairs = false;
  // Whether there is a dot_bf16(sum, a, b), which takes two bf16 values in each lane, and a
  // to_bf16(first, second) that packs them.
  static constexpr bool has_bf16_dot = false;
  // Whether dot reads the weights as signed bytes too.
  static constexpr bool has_signed_weights = false;
  // Whether there is a splat_lane(words, lane), which costs nothing as an operand of fma or dot.
  static constexpr bool has_lane_operands = false;

  using Shorts = Vector<uint16_t, 8>;
  using SignedShorts = Vector<int16_t, 8>;
  using Bytes = Vector<uint8_t, 16>;

  THINBIT_INLINE static Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }

  // Adds four unsigned bytes times four signed bytes to each lane. Short sums wrap around.
  THINBIT_INLINE static Words dot_bounded(Words sums, Words weights, Words inputs) {
    const auto low = Shorts(SignedShorts(Shorts(inputs) << 8) >> 8);
    const auto high = Shorts(SignedShorts(inputs) >> 8);
    return Words(Shorts(sums) + (Shorts(weights) & 255) * low + (Shorts(weights) >> 8) * high);
  }
  // The 32-bit total of each lane of dot_bounded.
  THINBIT_INLINE static Ints widen(Words sums) {
    return (Ints(sums << 16) >> 16) + (Ints(sums) >> 16);
  }
  // With 32-bit sums. If has_short_sums, each two inputs must add up to at most 128 in magnitude.
  THINBIT_INLINE static Words dot(Words sums, Words weights, Words inputs) {
    return sums + Words(widen(dot_bounded(Words{}, weights, inputs)));
  }

  // If has_short_sums: the same for any bytes. Two products could overflow, so they take turns.
  THINBIT_INLINE static Words dot_any(Words sums, Words unsigned_bytes, Words signed_bytes) {
    constexpr uint32_t even = 0x00ff00ff;
    return dot(dot(sums, unsigned_bytes & even, signed_bytes), unsigned_bytes & ~even,
               signed_bytes);
  }

  THINBIT_INLINE static bool any_above(Floats a, Floats b) {
    const auto halves = Vector<uint64_t, 2>(a > b);
    return (halves[0] | halves[1]) != 0;
  }

  // Each byte of `indexes` is below 16. The table repeats in every 16 bytes.
  THINBIT_INLINE static Words look_up(Words table, Words indexes) {
    Bytes found;
    for (int i = 0; i < 16; ++i) found[i] = Bytes(table)[Bytes(indexes)[i]];
    return Words(found);
  }

  // For finite values.
  THINBIT_INLINE static Floats load_f16(const void* from) {
    Vector<uint16_t, 4> halves;
    __builtin_memcpy(&halves, from, sizeof halves);
    const auto bits = __builtin_convertvector(halves, Words);
    return Floats((bits & 0x7fff) << 13 | (bits & 0x8000) << 16) * 0x1p112F;
  }

  // Stores four vectors of values from -127 to 127 as bytes.
  THINBIT_INLINE static void store_bytes(const Ints* values, std::byte* to) {
    for (int i = 0; i < 4 * lanes; ++i)
      to[i] = static_cast<std::byte>(values[i / lanes][i % lanes]);
  }
};

}  // namespace thinbit
