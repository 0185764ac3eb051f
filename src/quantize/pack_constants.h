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

// In the order in which the graph runs.
std::vector<const Constant*> constants_of(const Graph& graph);

// Gets each stored byte of each constant once, from any thread.
using ByteSink = std::function<void(size_t constant, int64_t offset, std::span<const std::byte>)>;

// Throws, naming the tensor, for a weight that is NaN or too large.
void pack_constants(std::span<const Constant* const> constants, ThreadPool& pool,
                    const ByteSink& sink);

}  // namespace thinbit
