// Binds a graph to memory and kernels once, and then runs it as a flat list of steps.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/pages.h"
#include "base/thread_pool.h"
#include "ops/step.h"
#include "runtime/memory_plan.h"
#include "runtime/sequence.h"

namespace thinbit {

// Where each Constant's packed bytes are, by tensor_name(). They are aligned to 64 bytes.
using ConstantTable = std::map<std::string, const std::byte*>;

// The graph, the constants and the pool must outlive what is made from this.
struct Target {
  const Graph& graph;
  const ConstantTable& constants;
  const Kernels& kernels;
  ThreadPool& pool;
};

struct OpTotals {
  void operator+=(const OpTotals& more);

  double seconds = 0;
  Cost cost;
};
// By the op's name and attributes.
using Profile = std::map<std::string, OpTotals>;

struct StepReport {
  const Node& node;
  const Binding& binding;  // Its inputs and its result have their values still.
  OpTotals totals;
};

class Executor final : ThreadPool::Work {
 public:
  Executor(const Target& target, Capacity capacity);

  StateShape state_shape() const { return state_shape_; }
  // Whether a row's phase makes any difference to it.
  bool has_two_phases() const { return has_two_phases_; }

  // The memory of an Output, or else of an Input.
  const Buffer& buffer(const std::string& label) const {
    return (outputs_.contains(label) ? outputs_ : inputs_).at(label);
  }
  const Buffer* find_input(const std::string& label) const {
    return inputs_.contains(label) ? &inputs_.at(label) : nullptr;
  }

  // The bytes of weights and cache that all runs so far had to read.
  double bytes_read() const { return bytes_read_; }

  // The batch is within the capacity. Does not allocate.
  void run(const Batch& batch) noexcept;

  // The same results, with each step run and timed by itself.
  void run(const Batch& batch, const std::function<void(const StepReport&)>& observe);
  void run(const Batch& batch, Profile& profile);

  // Throws if a run met an index out of range.
  void check() { fault_.check(); }

 private:
  // Steps with one task each run as one task, to save handing them from thread to thread.
  struct Stage {
    size_t first_step;
    size_t end_step;
  };

  void run_steps(size_t first, size_t end) noexcept;
  void run(int stage, int task, int thread) noexcept override;

  ThreadPool& pool_;
  StateShape state_shape_;
  bool has_two_phases_ = false;
  Pages arena_;
  Pages scratch_;
  int64_t scratch_bytes_ = 0;  // For each thread.
  std::map<std::string, Buffer> inputs_;
  std::map<std::string, Buffer> outputs_;
  std::vector<std::unique_ptr<Step>> steps_;
  std::vector<std::pair<const Node*, Binding>> bound_;  // For each step.
  Fault fault_;

  double bytes_read_ = 0;
  const Batch* batch_ = nullptr;
  std::vector<Stage> stages_;
  std::vector<int> stage_tasks_;
};

}  // namespace thinbit
