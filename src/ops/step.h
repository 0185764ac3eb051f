// What an op lowers to. A step is bound to its memory once, and then runs for any batch.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "kernels/kernels.h"

namespace thinbit {

// Consecutive tokens of one sequence, in consecutive rows.
struct Segment {
  std::byte* const* blocks;  // The sequence's memory; see runtime/sequence.h.
  int64_t position;          // Of the first row.
  int64_t first_row;
  int64_t rows;
  Phase phase;
};

// The rows that each symbol stands for in one run. Both lists have a segment for each sequence,
// and those of prompts come first.
struct Batch {
  std::span<const Segment> segments(Dim dim) const {
    return dim.symbol == Symbol::outputs ? outputs : tokens;
  }
  int64_t rows(Dim dim) const {
    if (dim.symbol == Symbol::none) return dim.size;
    return segments(dim).empty() ? 0 : segments(dim).back().first_row + segments(dim).back().rows;
  }
  int64_t prompt_rows(Dim dim) const {
    for (const Segment& segment : segments(dim)) {
      if (segment.phase != prompt_phase) return segment.first_row;
    }
    return rows(dim);
  }

  std::span<const Segment> tokens;
  std::span<const Segment> outputs;
};

struct Buffer {
  template <class T = float>
  T* row(int64_t index) const {
    return reinterpret_cast<T*>(data + index * stride);
  }
  int64_t float_stride() const { return stride / int64_t{sizeof(float)}; }
  bool is_dense() const { return stride == type.row_bytes() || type.rows == Dim{}; }
  // Of floats or bytes, from this element on.
  Operand operand(int64_t first_row = 0, int64_t column = 0) const noexcept;

  Type type;
  std::byte* data = nullptr;
  int64_t stride = 0;        // In bytes. A constant's is 0, so that its one row serves every row.
  int64_t block_offset = 0;  // For a state, which has no data: its place in each block.
  // For a weight matrix, which has no data either: its panels, by Phase.
  std::array<const std::byte*, phase_count> panels{};
};

// Steps cannot throw, so one that meets an index out of range leaves it here.
class Fault {
 public:
  void report(int64_t index, int64_t size) noexcept;
  // Throws if there was one, and forgets it.
  void check();

 private:
  std::atomic<bool> is_set_ = false;
  int64_t index_ = 0;
  int64_t size_ = 0;
};

// Enough that handing out a task costs little beside it.
inline constexpr int64_t elements_per_task = 16384;

struct Binding {
  const Kernels* kernels = nullptr;
  int threads = 1;
  std::vector<Buffer> inputs;
  Buffer result;
  Fault* fault = nullptr;
};

// What a run cannot avoid: its multiply-adds, and the bytes of weights and cache that it must read.
struct Cost {
  void operator+=(const Cost& more);

  std::array<double, arithmetic_count> macs{};  // By Arithmetic.
  double bytes = 0;
};

class Step {
 public:
  virtual ~Step() = default;
  virtual int64_t scratch_bytes() const { return 0; }
  // Cuts the work for a batch into independent tasks, and returns how many.
  virtual int plan(const Batch& batch) noexcept = 0;
  // `scratch` is the calling thread's own.
  virtual void run(const Batch& batch, int task, std::byte* scratch) const noexcept = 0;
  // Of the batch last planned.
  virtual Cost cost(const Batch& /*batch*/) const { return {}; }
};

class Operator : public Op {
 public:
  // Null if there is nothing to compute.
  virtual std::unique_ptr<Step> bind(Binding /*binding*/) const { return nullptr; }

  // For an op whose result lies in the memory of its first input: how many bytes into each row.
  virtual std::optional<int64_t> view_offset() const { return std::nullopt; }

  // Whether an input's rows are the result's rows, one by one: then fewer of those give just as
  // many of these.
  virtual bool follows_rows_of(size_t /*input*/) const { return false; }

  // Whether there must be no gaps between the rows of an input, or of the result.
  virtual bool needs_dense(size_t /*input*/, const Type& /*type*/) const { return false; }
  virtual bool writes_dense() const { return false; }

  // Whether the step can read an input's floats from bytes on a grid, or write its own as such.
  virtual bool takes_bytes(size_t /*input*/, const Type& /*type*/) const { return false; }
  virtual bool can_round() const { return false; }
};

// For shape rules.
void require_inputs(std::span<const Type> inputs, size_t count);
void require_floats(const Type& type, Dim rows, int64_t columns);

}  // namespace thinbit
