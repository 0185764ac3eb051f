#include "kernels/isa/neon.h"

#include "kernels/bodies/table.h"

namespace thinbit {

extern constexpr Kernels neon_kernels = kernel_table<Neon>();

}  // namespace thinbit
