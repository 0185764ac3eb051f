// Codecs (see float_codecs.h) for integer weights and int8 inputs. They decode to unsigned bytes:
// levels plus the encoding's reach.
#pragma once

#include <type_traits>

#include "kernels/vectors.h"
#include "tensor/panel_layout.h"

namespace thinbit {

template <class Isa, Encoding Kind>
struct ByteCodec {
  using S = Simd<Isa>;
  using Words = typename Isa::Words;
  using Floats = typename Isa::Floats;
  using Sums = Words;
  static constexpr int bits = traits_of(Kind).bits;
  static constexpr int reach = traits_of(Kind).reach;
  static constexpr bool is_integer = true;
  static constexpr bool is_paired = false;
  static constexpr bool fetches_ahead = false;
  // Wider levels would leave the inputs too little room (see half_group_norm).
  static constexpr bool has_short_sums = Isa::has_short_sums && reach < 128;
  // A signed dot product takes bytes below 128 as they are, and wider ones as plain levels.
  static constexpr bool drops_reach = Isa::has_signed_weights && reach == 128;
  // The encoding that multiplies alike, with a byte for each weight.
  static constexpr Encoding unpacked =
      (Isa::has_short_sums || Isa::has_signed_weights) && reach < 128 ? Encoding::int7
                                                                      : Encoding::int8;
  static constexpr int block_inputs = block_codes;
  static constexpr int inputs_per_word = 4;
  static constexpr int steps = 4;
  static constexpr int64_t block_bytes = bits * chunk_bytes / 2;
  static constexpr int streaming_rows = Isa::tile_rows;
  static constexpr int streaming_panels = 1;

  THINBIT_INLINE static Words decode(const std::byte* block, int64_t vector, int step) {
    const Words codes = plane<8>(block, vector, step) | plane<4>(block, vector, step) |
                        plane<2>(block, vector, step) | plane<1>(block, vector, step);
    if constexpr (Kind == Encoding::sign1) {
      return codes | each_byte;
    } else if constexpr (traits_of(Kind).table != nullptr) {
      constexpr auto table = repeated_levels();
      return Isa::look_up(S::template load<Words>(&table), codes);
    }
    return codes;
  }
  THINBIT_INLINE static Sums dot(Sums sums, Words weights, Words inputs) {
    if constexpr (has_short_sums) return Isa::dot_bounded(sums, weights, inputs);
    return Isa::dot(sums, drops_reach ? weights ^ 128 * each_byte : weights, inputs);
  }
  THINBIT_INLINE static Sums add(Sums a, Sums b) {
    using Parts = std::conditional_t<has_short_sums, Vector<uint16_t, 2 * Isa::lanes>, Sums>;
    return Sums(Parts(a) + Parts(b));
  }
  // Sums of 32 bits start from the bits of Simd::rounder, so they are floats already.
  THINBIT_INLINE static Floats scaled(Sums sums, Floats scale, Floats scaled_bias) {
    if constexpr (Isa::has_short_sums) {
      return S::to_floats(has_short_sums ? Isa::widen(sums) : typename Isa::Ints(sums)) * scale;
    }
    return Isa::fma(Floats(sums), scale, scaled_bias);
  }

 private:
  // The plane's bits of each code, in their place.
  template <int Width>
  THINBIT_INLINE static Words plane(const std::byte* block, int64_t vector, int step) {
    if constexpr ((bits & Width) == 0) return Words{};
    constexpr PlanePlace first = place_of_plane(bits, Width, 0);
    // The bytes of sign1 are 1 and 3.
    constexpr int place = Kind == Encoding::sign1 ? 1 : first.low_bits;
    constexpr uint32_t mask = ((1U << Width) - 1) * each_byte << place;
    const std::byte* const chunk = block + first.offset + step * Width / 8 * chunk_bytes;
    const Words words = Width == 1 ? unfold(chunk, vector)
                                   : S::template load<Words>(chunk + vector * Isa::vector_bytes);
    const int shift = step * Width % 8 - place;
    return (shift < 0 ? words << -shift : words >> shift) & mask;
  }

  // Gives each channel of a half chunk a lane, with its bits in the low nibbles.
  THINBIT_INLINE static Words unfold(const std::byte* half, int64_t vector) {
    if constexpr (Isa::panel_vectors == 1) {
      const auto words = S::template load<Vector<uint32_t, 8>>(half);
      return __builtin_shufflevector(words, words, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6,
                                     7) >>
             Words(S::lane_numbers() / 8 * 4);
    } else {
      const int64_t lane = vector * Isa::lanes;
      return S::template load<Words>(half + lane % 8 * 4) >> static_cast<int>(lane / 8 * 4);
    }
  }

  static consteval std::array<uint8_t, Isa::vector_bytes> repeated_levels() {
    std::array<uint8_t, Isa::vector_bytes> bytes{};
    for (int i = 0; i < Isa::vector_bytes; ++i) {
      bytes[i] = level_of(traits_of(Kind), i % 16) + reach;
    }
    return bytes;
  }
};

// Winograd's inner product, for CPUs that add bytes on twice as many units as they multiply them:
//
//   w1 x1 + w2 x2 = (w2 + x1) (w1 + x2) - w1 w2 - x1 x2
//
// A level and an input must add up to a byte. The first weights of a pair are signed bytes, and the
// others are levels plus paired_offset. The sums start from the channels' terms, a chunk of which
// comes before each group's codes. A row's term is in its GroupFooter, such that plain products
// reach the very same sums. Of eight steps, six form pairs, which keeps both kinds of unit busy.
inline constexpr int paired_offset = 128;

template <class Isa, int Steps>
struct PairedCodec : ByteCodec<Isa, Encoding::int8> {
  using Words = typename Isa::Words;
  using Bytes = Vector<uint8_t, Isa::vector_bytes>;
  static constexpr bool is_paired = true;
  static constexpr int block_inputs = 4 * Steps;
  static constexpr int steps = Steps;
  static constexpr int paired_steps = Steps < 6 ? Steps : 6;
  static constexpr int64_t block_bytes = steps * chunk_bytes;

  THINBIT_INLINE static Words dot_pair(Words sums, Words w1, Words w2, Words x1, Words x2) {
    return Isa::dot(sums, Words(Bytes(w2) + Bytes(x1)), Words(Bytes(w1) + Bytes(x2)));
  }
};

}  // namespace thinbit
