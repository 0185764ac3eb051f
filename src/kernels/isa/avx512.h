// AVX-512 with VNNI, with or without bf16, and tuned for AMD's cores or not. See portable.h for
// what each operation means.
#pragma once

#include <immintrin.h>

#include "kernels/vectors.h"

namespace thinbit {

template <bool Bf16, bool Zen = false>
struct Avx512 : VectorTypes<16> {
  static constexpr const char* name = Zen ? "avx512+zen" : Bf16 ? "avx512+bf16" : "avx512+vnni";
  static constexpr int tile_rows = 6;
  static constexpr int float_panels = 4;
  static constexpr int integer_panels = 2;
  static constexpr int registers = 32;
  static constexpr int lookup_rows = 24;
  static constexpr bool has_short_sums = false;
  static constexpr bool has_masks = true;
  static constexpr bool has_byte_masks = true;
  static constexpr bool has_pairs = Zen;
  static constexpr bool has_bf16_dot = Bf16;
  static constexpr bool has_signed_weights = false;
  static constexpr bool has_lane_operands = false;

  THINBIT_INLINE static Floats fma(Floats a, Floats b, Floats c) {
    return _mm512_fmadd_ps(a, b, c);
  }

  THINBIT_INLINE static Floats load_first(const void* from, int64_t count) {
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
  }
  THINBIT_INLINE static void store_first(void* to, Floats value, int64_t count) {
    _mm512_mask_storeu_ps(to, (1U << count) - 1, value);
  }

  THINBIT_INLINE static Ints load_first_bytes(const void* from, int64_t count) {
    return Ints(_mm512_maskz_cvtepu8_epi32(0xffff, _mm_maskz_loadu_epi8((1U << count) - 1, from)));
  }
  THINBIT_INLINE static void store_first_bytes(void* to, Ints values, int64_t count) {
    _mm_mask_storeu_epi8(to, (1U << count) - 1,
                         _mm512_maskz_cvtusepi32_epi8(0xffff, __m512i(values)));
  }

  THINBIT_INLINE static Words dot(Words sums, Words weights, Words inputs) {
    return Words(_mm512_dpbusd_epi32(__m512i(sums), __m512i(weights), __m512i(inputs)));
  }

  THINBIT_INLINE static Floats dot_bf16(Floats sums, Words a, Words b) {
    return _mm512_dpbf16_ps(sums, __m512bh(a), __m512bh(b));
  }

  THINBIT_INLINE static Words to_bf16(Floats first, Floats second) {
    return Words(_mm512_cvtne2ps_pbh(second, first));
  }

  THINBIT_INLINE static bool any_above(Floats a, Floats b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ) != 0;
  }

  THINBIT_INLINE static Words look_up(Words table, Words indexes) {
    return Words(_mm512_shuffle_epi8(__m512i(table), __m512i(indexes)));
  }

  THINBIT_INLINE static Floats load_f16(const void* from) {
    return _mm512_maskz_cvtph_ps(0xffff, _mm256_loadu_si256(static_cast<const __m256i*>(from)));
  }

  THINBIT_INLINE static void store_bytes(const Ints* values, std::byte* to) {
    const __m512i bytes =
        _mm512_packs_epi16(_mm512_packs_epi32(__m512i(values[0]), __m512i(values[1])),
                           _mm512_packs_epi32(__m512i(values[2]), __m512i(values[3])));
    const auto words = Words(bytes);
    _mm512_storeu_si512(to, __m512i(__builtin_shufflevector(words, words, 0, 4, 8, 12, 1, 5, 9, 13,
                                                            2, 6, 10, 14, 3, 7, 11, 15)));
  }
};

}  // namespace thinbit
