#include "runtime/memory_plan.h"

#include <map>

#include "base/sizes.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

const Node* owner_of(const Node* node) {
  while (node->as<Operator>()->view_offset()) node = node->inputs[0];
  return node;
}

int64_t row_bytes(const Type& type) {
  if (!type.packing) return round_up(type.columns * 4, chunk_bytes);
  int64_t bytes = 0;
  for (const WeightFormat& format : *type.packing) {
    bytes = std::max(bytes, PanelLayout(format, type.columns).packed_row_bytes);
  }
  return round_up(bytes, chunk_bytes);
}

int64_t rows_of(Dim dim, Capacity capacity) {
  if (dim.symbol == Symbol::none) return dim.size;
  return dim.symbol == Symbol::tokens ? capacity.tokens : capacity.outputs;
}

class Arena {
 public:
  int64_t take(int64_t bytes) {
    int64_t offset = 0;
    for (const auto& [begin, end] : taken_) {
      if (offset + bytes <= begin) break;
      offset = end;
    }
    taken_[offset] = offset + bytes;
    size_ = std::max(size_, offset + bytes);
    return offset;
  }
  void give_back(int64_t offset) { taken_.erase(offset); }
  int64_t size() const { return size_; }

 private:
  std::map<int64_t, int64_t> taken_;
  int64_t size_ = 0;
};

}  // namespace

MemoryPlan plan_memory(const Graph& graph, Capacity capacity) {
  const std::vector<Node*> nodes = graph.nodes();
  std::unordered_map<const Node*, int> reads_left;
  for (const Node* node : nodes) {
    for (const Node* input : node->inputs) ++reads_left[owner_of(input)];
  }

  MemoryPlan plan;
  std::map<Dim, Arena> arenas;
  const auto place = [&](const Node* node) {
    plan.placements[node].offset = arenas[node->type.rows].take(row_bytes(node->type));
  };
  // The caller writes the inputs before anything runs.
  for (const Node* node : nodes) {
    if (node->as<Input>() != nullptr) place(node);
  }
  for (const Node* node : nodes) {
    if (const auto* state = node->as<State>()) {
      plan.placements[node] = {plan.block_bytes, 0};
      plan.block_bytes += round_up(state->block_bytes(), chunk_bytes);
    }
    // An output's read never ends.
    if (node->as<Source>() != nullptr || node->as<Output>() != nullptr) continue;
    if (owner_of(node) == node) place(node);
    for (const Node* input : node->inputs) {
      const Node* owner = owner_of(input);
      if (--reads_left[owner] == 0 && owner->as<Source>() == nullptr) {
        arenas[owner->type.rows].give_back(plan.placements.at(owner).offset);
      }
    }
  }
  for (const auto& [rows, arena] : arenas) {
    // Rows an odd number of lines apart spread evenly over the sets of the cache.
    const int64_t stride = arena.size() | chunk_bytes;
    for (auto& [node, placement] : plan.placements) {
      if (node->as<State>() != nullptr || node->type.rows != rows) continue;
      placement = {plan.arena_bytes + placement.offset, stride};
    }
    plan.arena_bytes += checked_multiply(stride, rows_of(rows, capacity));
  }
  return plan;
}

}  // namespace thinbit
