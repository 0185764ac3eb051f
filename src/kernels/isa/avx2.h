// AVX2 with FMA and F16C. See portable.h for what each operation means.
#pragma once

#include <immintrin.h>

#include "kernels/vectors.h"

namespace thinbit {

struct Avx2 : VectorTypes<8> {
  static constexpr const char* name = "avx2";
  // With 6 rows, the compiler runs out of the 16 registers and spills.
  static constexpr int tile_rows = 5;
  static constexpr int float_panels = 1;
  static constexpr int integer_panels = 1;
  static constexpr int registers = 16;
  static constexpr int lookup_rows = INT32_MAX;
  static constexpr bool has_short_sums = true;
  static constexpr bool has_masks = true;
  static constexpr bool has_byte_masks = false;
  static constexpr bool has_pairs = false;
  static constexpr bool has_bf16_dot = false;
  static constexpr bool has_signed_weights = false;
  static constexpr bool has_lane_operands = false;

  THINBIT_INLINE static Floats fma(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
  }

  THINBIT_INLINE static Floats load_first(const void* from, int64_t count) {
    return _mm256_maskload_ps(static_cast<const float*>(from), first_lanes(count));
  }
  THINBIT_INLINE static void store_first(void* to, Floats value, int64_t count) {
    _mm256_maskstore_ps(static_cast<float*>(to), first_lanes(count), value);
  }

  THINBIT_INLINE static Words dot_bounded(Words sums, Words weights, Words inputs) {
    return Words(_mm256_add_epi16(__m256i(sums), __m256i(pair_sums(weights, inputs))));
  }
  THINBIT_INLINE static Ints widen(Words sums) {
    return Ints(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1)));
  }
  THINBIT_INLINE static Words dot(Words sums, Words weights, Words inputs) {
    return sums + Words(widen(pair_sums(weights, inputs)));
  }

  THINBIT_INLINE static Words dot_any(Words sums, Words unsigned_bytes, Words signed_bytes) {
    const auto bytes = __m256i(signed_bytes);
    const __m256i even = _mm256_madd_epi16(__m256i(unsigned_bytes & 0x00ff00ff),
                                           _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8));
    const __m256i odd = _mm256_madd_epi16(_mm256_srli_epi16(__m256i(unsigned_bytes), 8),
                                          _mm256_srai_epi16(bytes, 8));
    return sums + Words(even) + Words(odd);
  }

  THINBIT_INLINE static bool any_above(Floats a, Floats b) {
    return _mm256_movemask_ps(__m256(a > b)) != 0;
  }

  THINBIT_INLINE static Words look_up(Words table, Words indexes) {
    return Words(_mm256_shuffle_epi8(__m256i(table), __m256i(indexes)));
  }

  THINBIT_INLINE static Floats load_f16(const void* from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(from)));
  }

  THINBIT_INLINE static void store_bytes(const Ints* values, std::byte* to) {
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(__m256i(values[0]), __m256i(values[1])),
                           _mm256_packs_epi32(__m256i(values[2]), __m256i(values[3])));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(to),
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }

  THINBIT_INLINE static __m128i narrow(Ints values) {
    const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(__m256i(values)),
                                           _mm256_extracti128_si256(__m256i(values), 1));
    return _mm_packus_epi16(shorts, shorts);
  }

 private:
  THINBIT_INLINE static __m256i first_lanes(int64_t count) {
    return __m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<int>(count));
  }
  // This would saturate past 255 x 128, which the packing of the inputs rules out.
  THINBIT_INLINE static Words pair_sums(Words weights, Words inputs) {
    return Words(_mm256_maddubs_epi16(__m256i(weights), __m256i(inputs)));
  }
};

}  // namespace thinbit
