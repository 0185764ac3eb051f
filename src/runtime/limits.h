// Measures what this machine can do at most, with all the threads of a pool.
#pragma once

#include "base/thread_pool.h"
#include "kernels/kernels.h"

namespace thinbit {

struct Limits {
  std::array<double, arithmetic_count> macs_per_s{};  // By Arithmetic.
  double bytes_per_s = 0;
};

// Takes about half a second and, for that time, 1 GB of memory.
Limits measure_limits(const Kernels& kernels, ThreadPool& pool);

}  // namespace thinbit
