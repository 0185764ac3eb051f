// The threads and kernels that models run on.
#pragma once

#include <string>

#include "base/cpu.h"
#include "base/thread_pool.h"
#include "kernels/kernels.h"

namespace thinbit {

struct MachineOptions {
  int threads = 0;  // 0 suits the cores that the process may use.
  std::string isa;  // Empty takes the fastest.
};

struct Machine {
  explicit Machine(const MachineOptions& options)
      : kernels(choose_kernels(options.isa)),
        pool(options.threads > 0 ? options.threads
                                 : std::min(default_thread_count(), max_threads)) {}

  const Kernels& kernels;
  ThreadPool pool;
};

}  // namespace thinbit
