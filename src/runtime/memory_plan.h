// Places each value of a graph: in one arena, where values that are never live together overlap,
// or, for a state, in each block of a sequence.
//
// For tokens the arena is a matrix, and a value is a run of its columns. So a token's memory is
// only ever reused for the same token, and stays in the cache of the thread that works on that row.
// A value with a constant number of rows is dense, unless it is computed in its place in a Concat.
#pragma once

#include <unordered_map>

#include "ir/graph.h"

namespace thinbit {

// The most rows that each symbol will stand for.
struct Capacity {
  int64_t tokens = 1;
  int64_t outputs = 1;
};

struct Placement {
  int64_t offset = 0;
  int64_t stride = 0;  // Bytes from row to row.
};

struct MemoryPlan {
  // Constants and views have none.
  std::unordered_map<const Node*, Placement> placements;
  int64_t arena_bytes = 0;
  int64_t block_bytes = 0;
};

// The graph must be tidy. Its nodes run in order.
MemoryPlan plan_memory(const Graph& graph, Capacity capacity);

}  // namespace thinbit
