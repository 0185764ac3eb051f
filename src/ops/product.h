// Cuts a matrix product into tasks.
#pragma once

#include <atomic>
#include <vector>

#include "ops/step.h"

namespace thinbit {

// Who computes what, and with which algorithm. None of it changes a bit of the result.
struct Schedule {
  // With few rows, a task reads at least this much of the weights.
  int64_t task_bytes = 32768;
  // Each part of the rows reads and unpacks the weights again, so a part has this many tiles.
  int64_t part_tiles = 16;
  int64_t lookup_rows = 0;  // As in Matmul.
  // Whether the threads share out the partials of a few rows.
  bool shares_partials = true;

  bool operator==(const Schedule&) const = default;
};

struct ProductShape {
  WeightFormat format;
  int64_t channels;
  int64_t inputs;
};

ProductShape shape_of(const Type& matrix, Phase phase);

// How one CPU best computes the products of a shape.
struct Method {
  PlaneTiles planes;  // Unless the weights stay in panels.
  Schedule schedule;

  bool operator==(const Method&) const = default;
};

// A product with few channels and many inputs would leave threads idle, so it is a sum of partials.
// The shape alone decides that, and where the cuts are.
constexpr bool has_partials(int64_t channels, int64_t inputs) {
  return channels <= max_packed_results && inputs >= 2048;
}

// The same finish, for a kernel that counts its rows from this one.
Finish from_row(Finish finish, int64_t row) noexcept;

Cost product_cost(const PanelLayout& layout, int64_t rows, int64_t channels);

class Product {
 public:
  // The product's depth is left to this.
  Product(const Matmul& matmul, int64_t channels, const Schedule& schedule, const Kernels& kernels,
          int threads);

  int64_t scratch_bytes() const;
  int plan(Range rows) noexcept;
  void run(int task, std::byte* scratch) const noexcept;
  // Of the rows last planned.
  Cost cost() const { return product_cost(matmul_.layout, rows_.end - rows_.begin, channels_); }

 private:
  void run_partial(int64_t index, Range rows, Range channels, float* sums,
                   std::byte* scratch) const noexcept;
  void merge(const float* sums, Range rows) const noexcept;

  Matmul matmul_;
  int64_t channels_;
  Schedule schedule_;
  const Kernels& kernels_;
  int threads_;
  int64_t partial_inputs_ = 0;
  int64_t partials_ = 0;

  Range rows_{};
  int64_t task_rows_ = 0;
  int64_t task_channels_ = 0;
  int64_t channel_tasks_ = 0;
  // Where threads share the partials, the last to finish merges them, so none waits.
  bool is_shared_ = false;
  mutable std::vector<float> shared_sums_;
  mutable std::atomic<int64_t> tasks_left_ = 0;
};

}  // namespace thinbit
