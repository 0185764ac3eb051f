#include "kernels/isa/portable.h"

#include "kernels/bodies/table.h"

namespace thinbit {

extern constexpr Kernels portable_kernels = kernel_table<Portable>();

}  // namespace thinbit
