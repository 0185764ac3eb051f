#include "runtime/limits.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/pages.h"
#include "base/stopwatch.h"

namespace thinbit {
namespace {

// `work` returns how much one task did.
double best_rate(ThreadPool& pool, int tasks, const std::function<int64_t(int)>& work) {
  double best = 0;
  for (int attempt = 0; attempt < 5; ++attempt) {
    std::atomic<int64_t> done = 0;
    const Stopwatch clock;
    pool.for_each(tasks, [&](int task, int /*thread*/) { done += work(task); });
    best = std::max(best, static_cast<double>(done) / clock.seconds());
  }
  return best;
}

}  // namespace

Limits measure_limits(const Kernels& kernels, ThreadPool& pool) {
  constexpr int64_t rounds = 200'000;
  const int tasks = 16 * pool.threads();
  constexpr int64_t piece = 1 << 20;
  constexpr int pieces = 1024;
  const Pages memory(piece * pieces);
  pool.for_each(pieces, [&](int task, int /*thread*/) {
    std::memset(memory.data() + task * piece, 1, piece);
  });
  Limits limits;
  limits.bytes_per_s = best_rate(pool, pieces, [&](int task) {
    kernels.read_memory(memory.data() + task * piece, piece);
    return piece;
  });
  for (size_t kind = 0; kind < arithmetic_count; ++kind) {
    limits.macs_per_s[kind] =
        best_rate(pool, tasks, [&](int) { return kernels.spin[kind](rounds); });
  }
  return limits;
}

}  // namespace thinbit
