// Runs a list of stages, each a number of independent tasks, with one wake-up for the whole list.
//
// A stage ends when its tasks are done, not when every thread has arrived. So a thread that the
// system has put aside holds up nobody unless it is inside a task, and too many threads cost
// little. Each thread walks its own contiguous share of a stage, which keeps its reads of memory in
// one stream, and then takes from the others' shares.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <thread>
#include <vector>

namespace thinbit {

inline constexpr int max_threads = 1024;

class ThreadPool {
 public:
  class Work {
   public:
    // `thread` is below threads(), and no two tasks run with the same one at once.
    virtual void run(int stage, int task, int thread) noexcept = 0;

   protected:
    ~Work() = default;
  };

  // The thread that calls run() counts as one.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(cursors_.size()); }

  // One caller at a time. Does not allocate.
  void run(std::span<const int> tasks_by_stage, Work& work) noexcept;

  // One stage, for work that may throw. The first exception is thrown again here.
  void for_each(int tasks, const std::function<void(int task, int thread)>& body);

 private:
  // The serial number of a stage above the count of tasks taken from this share of it.
  struct alignas(64) Cursor {
    std::atomic<uint64_t> word{0};
  };

  void serve(int thread) noexcept;
  void stop() noexcept;
  void take_part(int thread) noexcept;
  int drain(int stage, int share, int thread) noexcept;

  std::span<const int> tasks_by_stage_;
  Work* work_ = nullptr;
  std::vector<Cursor> cursors_;
  std::vector<std::thread> workers_;
  alignas(64) std::atomic<int64_t> tasks_done_{0};
  alignas(64) std::atomic<uint32_t> runs_started_{0};
  std::atomic<bool> open_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<int> workers_inside_{0};
};

}  // namespace thinbit
