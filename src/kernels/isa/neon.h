// Arm64 with the dot product extension. See portable.h for what each operation means.
#pragma once

#include <arm_neon.h>

#include "kernels/vectors.h"

namespace thinbit {

struct Neon : VectorTypes<4> {
  static constexpr const char* name = "neon+dot";
  // 20 sums and 4 vectors of weights leave room to decode integer codes without spills.
  static constexpr int tile_rows = 5;
  static constexpr int float_panels = 1;
  static constexpr int integer_panels = 1;
  static constexpr int registers = 32;
  static constexpr int lookup_rows = 24;
  static constexpr bool has_short_sums = false;
  static constexpr bool has_masks = false;
  static constexpr bool has_byte_masks = false;
  static constexpr bool has_pairs = false;
  static constexpr bool has_bf16_dot = false;
  static constexpr bool has_signed_weights = true;
  static constexpr bool has_lane_operands = true;

  THINBIT_INLINE static Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

  THINBIT_INLINE static Words dot(Words sums, Words weights, Words inputs) {
    return Words(vdotq_s32(int32x4_t(sums), int8x16_t(weights), int8x16_t(inputs)));
  }

  // `words[lane]` would become a load to all lanes, which takes a vector unit too.
  THINBIT_INLINE static Words splat_lane(Words words, int64_t lane) {
    if (lane < 2) return lane == 0 ? vdupq_laneq_u32(words, 0) : vdupq_laneq_u32(words, 1);
    return lane == 2 ? vdupq_laneq_u32(words, 2) : vdupq_laneq_u32(words, 3);
  }

  THINBIT_INLINE static bool any_above(Floats a, Floats b) {
    return vmaxvq_u32(vcgtq_f32(a, b)) != 0;
  }

  THINBIT_INLINE static Words look_up(Words table, Words indexes) {
    return Words(vqtbl1q_u8(uint8x16_t(table), uint8x16_t(indexes)));
  }

  THINBIT_INLINE static Floats load_f16(const void* from) {
    float16x4_t halves;
    __builtin_memcpy(&halves, from, sizeof halves);
    return vcvt_f32_f16(halves);
  }

  THINBIT_INLINE static void store_bytes(const Ints* values, std::byte* to) {
    const int16x8_t first = vuzp1q_s16(int16x8_t(values[0]), int16x8_t(values[1]));
    const int16x8_t second = vuzp1q_s16(int16x8_t(values[2]), int16x8_t(values[3]));
    vst1q_s8(reinterpret_cast<int8_t*>(to), vuzp1q_s8(int8x16_t(first), int8x16_t(second)));
  }
};

}  // namespace thinbit
