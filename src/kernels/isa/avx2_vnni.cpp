// AVX2 with the 256-bit byte dot product of CPUs that lack AVX-512.
#include "kernels/bodies/table.h"
#include "kernels/isa/avx2.h"

namespace thinbit {

struct Avx2Vnni : Avx2 {
  static constexpr const char* name = "avx2+vnni";
  static constexpr bool has_short_sums = false;

  THINBIT_INLINE static Words dot(Words sums, Words weights, Words inputs) {
    return Words(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(weights), __m256i(inputs)));
  }
};

extern constexpr Kernels avx2_vnni_kernels = kernel_table<Avx2Vnni>();

}  // namespace thinbit
