#include "base/thread_pool.h"

#include <exception>
#include <mutex>

#include "base/error.h"
#include "base/stopwatch.h"

namespace thinbit {
namespace {

// Long enough to bridge the sampling between two tokens.
constexpr double seconds_before_sleep = 0.002;
constexpr int spins_before_yield = 256;

template <class Condition>
void spin_until(Condition condition) {
  for (int spins = 0; !condition();) {
    if (spins == spins_before_yield) {
      std::this_thread::yield();
      continue;
    }
    ++spins;
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    // Most cores take `yield` as no instruction at all, and this waits about as long as a pause.
    asm volatile("isb");
#endif
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  require(threads >= 1 && threads <= max_threads, "the thread count must be from 1 to {}, not {}",
          max_threads, threads);
  cursors_ = std::vector<Cursor>(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::system_error& error) {
    stop();
    fail("cannot start {} threads: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() noexcept {
  stopping_ = true;
  ++runs_started_;
  runs_started_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(std::span<const int> tasks_by_stage, Work& work) noexcept {
  tasks_by_stage_ = tasks_by_stage;
  work_ = &work;
  tasks_done_.store(0, std::memory_order_relaxed);
  for (Cursor& cursor : cursors_) cursor.word.store(0, std::memory_order_relaxed);
  open_ = true;
  ++runs_started_;
  runs_started_.notify_all();
  take_part(0);
  open_ = false;
  spin_until([this] { return workers_inside_ == 0; });
}

void ThreadPool::serve(int thread) noexcept {
  for (uint32_t seen = 0;;) {
    const Stopwatch idle;
    spin_until([&] { return runs_started_ != seen || idle.seconds() > seconds_before_sleep; });
    runs_started_.wait(seen);
    seen = runs_started_;
    if (stopping_) return;
    // In this order, either run() sees the worker inside and waits, or the worker sees it closed.
    ++workers_inside_;
    if (open_) take_part(thread);
    --workers_inside_;
  }
}

void ThreadPool::take_part(int thread) noexcept {
  int64_t tasks_so_far = 0;
  for (int stage = 0; stage < std::ssize(tasks_by_stage_); ++stage) {
    tasks_so_far += tasks_by_stage_[stage];
    const auto finished = [&] {
      return tasks_done_.load(std::memory_order_acquire) >= tasks_so_far;
    };
    for (int offset = 0; offset < threads() && !finished(); ++offset) {
      const int done = drain(stage, (thread + offset) % threads(), thread);
      if (done > 0) tasks_done_.fetch_add(done, std::memory_order_release);
    }
    spin_until(finished);
  }
}

int ThreadPool::drain(int stage, int share, int thread) noexcept {
  const int64_t tasks = tasks_by_stage_[stage];
  const int64_t first = tasks * share / threads();
  const int64_t count = tasks * (share + 1) / threads() - first;
  if (count == 0) return 0;
  const uint64_t start = static_cast<uint64_t>(stage) << 32;
  std::atomic<uint64_t>& cursor = cursors_[share].word;
  int done = 0;
  for (uint64_t word = cursor.load(std::memory_order_relaxed); word < start + count;) {
    const uint64_t mine = std::max(word, start);
    if (!cursor.compare_exchange_weak(word, mine + 1, std::memory_order_relaxed)) continue;
    work_->run(stage, static_cast<int>(first + (mine - start)), thread);
    ++done;
    word = mine + 1;
  }
  return done;
}

void ThreadPool::for_each(int tasks, const std::function<void(int, int)>& body) {
  struct Guarded final : Work {
    explicit Guarded(const std::function<void(int, int)>& function) : body(function) {}
    void run(int /*stage*/, int task, int thread) noexcept override {
      try {
        body(task, thread);
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!error) error = std::current_exception();
      }
    }
    const std::function<void(int, int)>& body;
    std::mutex mutex;
    std::exception_ptr error;
  } work(body);
  run({&tasks, 1}, work);
  if (work.error) std::rethrow_exception(work.error);
}

}  // namespace thinbit
