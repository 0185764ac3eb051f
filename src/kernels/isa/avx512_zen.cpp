#include "kernels/isa/avx512.h"

#include "kernels/bodies/table.h"

namespace thinbit {

extern constexpr Kernels avx512_zen_kernels = kernel_table<Avx512<true, true>>();

}  // namespace thinbit
