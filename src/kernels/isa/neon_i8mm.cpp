// Neon with the i8mm extension, whose dot product takes unsigned weights as they are stored.
#include "kernels/bodies/table.h"
#include "kernels/isa/neon.h"

namespace thinbit {

struct NeonI8mm : Neon {
  static constexpr const char* name = "neon+i8mm";
  static constexpr bool has_signed_weights = false;

  THINBIT_INLINE static Words dot(Words sums, Words weights, Words inputs) {
    return Words(vusdotq_s32(int32x4_t(sums), uint8x16_t(weights), int8x16_t(inputs)));
  }
};

extern constexpr Kernels neon_i8mm_kernels = kernel_table<NeonI8mm>();

}  // namespace thinbit
