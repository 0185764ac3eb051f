// Streams a graph's constants through rounding and packing, a few rows at a time.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "ops/sources.h"

namespace thinbit {

// A weight above this is a broken checkpoint; below it, the rotation cannot overflow.
inline constexpr float max_weight = 1e30F;

// Throws, naming the tensor, for a weight that is NaN or too large.
void read_finite(const Constant& constant, const WeightFormat& wanted, int64_t index,
                 WeightRow& row);

// The bytes that one phase reads of a constant, or both.
struct PackedTensor {
  std::string name;
  int64_t bytes;
  const Constant* constant;
  WeightFormat format;
};

// Each once. Those that generation reads come last, and in the order in which it reads them.
std::vector<PackedTensor> tensors_of(const Graph& graph);

// Gets each byte of each tensor once, from any thread.
using ByteSink = std::function<void(size_t tensor, int64_t offset, std::span<const std::byte>)>;

// Throws as read_finite does.
void pack_tensors(std::span<const PackedTensor> tensors, ThreadPool& pool, const ByteSink& sink);

}  // namespace thinbit
