#include "kernels/isa/avx512.h"

#include "kernels/bodies/table.h"

namespace thinbit {

extern constexpr Kernels avx512_kernels = kernel_table<Avx512<false>>();

}  // namespace thinbit
