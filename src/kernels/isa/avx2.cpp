#include "kernels/isa/avx2.h"

#include "kernels/bodies/table.h"

namespace thinbit {

extern constexpr Kernels avx2_kernels = kernel_table<Avx2>();

}  // namespace thinbit
