#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <chrono>
#include <fstream>
#include <sstream>

#include "base/cpu.h"
#include "support/errors.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

// Plain memory, so that ThreadSanitizer sees any missing order between stages.
struct Ledger final : ThreadPool::Work {
  Ledger(const std::vector<int>& tasks, int threads) : tasks_by_thread(threads) {
    for (const int count : tasks) runs.emplace_back(count);
  }
  void run(int stage, int task, int thread) noexcept override {
    const bool is_in_order = stage == 0 || is_done(stage - 1);
    runs[stage][task] += is_in_order ? 1 : 100;
    ++tasks_by_thread[thread];
  }
  bool is_done(size_t stage) const {
    return std::ranges::count(runs[stage], 1) == std::ssize(runs[stage]);
  }

  std::vector<std::vector<int>> runs;
  std::vector<int> tasks_by_thread;
};

TEST(ThreadPool, RunsEachTaskOnceAndStagesInOrder) {
  for (const int threads : {1, 2, 3, 16}) {
    ThreadPool pool(threads);
    EXPECT_TRUE(rc::check([&] {
      const auto tasks = *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 40));
      Ledger ledger(tasks, threads);
      pool.run(tasks, ledger);
      for (size_t stage = 0; stage < tasks.size(); ++stage) RC_ASSERT(ledger.is_done(stage));
    }));
  }
}

TEST(ThreadPool, PassesOnAnErrorAndStaysUsable) {
  ThreadPool pool(3);
  const auto faulty = [](int task, int) { require(task != 7, "task seven"); };
  EXPECT_THAT([&] { pool.for_each(20, faulty); }, fails_with("task seven"));
  std::atomic<int> sum = 0;
  pool.for_each(5, [&](int task, int) { sum += task; });
  EXPECT_EQ(sum, 10);
}

int running_threads() {
  int running = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::stringstream status;
    status << std::ifstream(task.path() / "status").rdbuf();
    if (status.str().contains("(running)")) ++running;
  }
  return running;
}

TEST(ThreadPool, IdleWorkersSleep) {
  ThreadPool pool(4);
  pool.for_each(100, [](int, int) {});
  for (int waits = 0; waits < 3000 && running_threads() > 1; ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(running_threads(), 1);
}

TEST(Cgroup, TheTightestQuotaOnThePathCounts) {
  const Scratch root;
  std::filesystem::create_directories(root / "a/b");
  root.write("a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path(), "/a/b"), 0);
  root.write("cpu.max", "800000 100000\n");
  root.write("a/cpu.max", "300000 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path(), "/a/b"), 3);
  root.write("a/b/cpu.max", "10000 100000\n");
  EXPECT_EQ(cgroup_core_limit(root.path(), "/a/b"), 1);
}

TEST(Cgroup, VersionOneHasTwoFiles) {
  const Scratch root;
  root.write("cpu.cfs_period_us", "100000\n");
  root.write("cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_core_limit(root.path(), "/not/mounted"), 0);
  root.write("cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cgroup_core_limit(root.path(), "/not/mounted"), 2);
}

}  // namespace
}  // namespace thinbit
