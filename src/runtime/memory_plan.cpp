#include "runtime/memory_plan.h"

#include <algorithm>
#include <map>

#include "base/sizes.h"
#include "ops/movement.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

// Whose memory each value lies in: its own, that of what it views, or that of a Concat.
class Homes {
 public:
  explicit Homes(const std::vector<Node*>& nodes) {
    for (const Node* node : nodes) {
      if (node->as<Concat>() == nullptr) continue;
      int64_t offset = 0;
      for (const Node* input : node->inputs) {
        if (can_move(input)) hosts_.try_emplace(input, node, offset);
        offset += input->type.row_bytes();
      }
    }
  }

  const Node* owner_of(const Node* node) const {
    while (node->as<Operator>()->view_offset()) node = node->inputs[0];
    return hosts_.contains(node) ? hosts_.at(node).first : node;
  }
  int64_t offset_of(const Node* node) const {
    return hosts_.contains(node) ? hosts_.at(node).second : 0;
  }

 private:
  static bool can_move(const Node* node) {
    const Operator& op = *node->as<Operator>();
    if (op.view_offset() || op.writes_dense() || node->as<Source>() != nullptr ||
        node->as<Concat>() != nullptr) {
      return false;
    }
    return std::ranges::none_of(node->users, [&](const Node* user) {
      for (size_t i = 0; i < user->inputs.size(); ++i) {
        if (user->inputs[i] == node && user->as<Operator>()->needs_dense(i, node->type))
          return true;
      }
      return false;
    });
  }

  std::unordered_map<const Node*, std::pair<const Node*, int64_t>> hosts_;
};

int64_t padded_row_bytes(const Type& type) {
  if (!type.packing) return round_up(type.columns * 4, chunk_bytes);
  int64_t bytes = 0;
  for (const WeightFormat& format : *type.packing) {
    bytes = std::max(bytes, PanelLayout(format, type.columns).packed_row_bytes);
  }
  return round_up(bytes, chunk_bytes);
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
  const Homes homes(nodes);
  std::unordered_map<const Node*, int> reads_left;
  for (const Node* node : nodes) {
    for (const Node* input : node->inputs) ++reads_left[homes.owner_of(input)];
  }

  MemoryPlan plan;
  std::array<Arena, symbol_count> arenas;
  const auto arena_of = [&](const Node* node) -> Arena& {
    return arenas[static_cast<size_t>(node->type.rows.symbol)];
  };
  const auto place = [&](const Node* node) {
    const Node* const owner = homes.owner_of(node);
    const Type& type = owner->type;
    if (!plan.placements.contains(owner)) {
      int64_t stride = padded_row_bytes(type);
      int64_t bytes = stride;
      if (type.rows.symbol == Symbol::none) {
        stride = type.packing ? odd_lines(stride) : type.row_bytes();
        // A product may read a little past the last row.
        bytes = round_up(checked_multiply(stride, type.rows.size), chunk_bytes) + chunk_bytes;
      }
      plan.placements[owner] = {arena_of(owner).take(bytes), stride};
    }
    const Placement whole = plan.placements[owner];
    plan.placements[node] = {whole.offset + homes.offset_of(node), whole.stride};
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
    if (!node->as<Operator>()->view_offset()) place(node);
    for (const Node* input : node->inputs) {
      const Node* owner = homes.owner_of(input);
      if (--reads_left[owner] == 0 && owner->as<Source>() == nullptr) {
        arena_of(owner).give_back(plan.placements.at(owner).offset);
      }
    }
  }
  plan.arena_bytes = arenas.front().size();
  for (const Symbol symbol : {Symbol::tokens, Symbol::outputs}) {
    const int64_t stride = odd_lines(arenas[static_cast<size_t>(symbol)].size());
    for (auto& [node, placement] : plan.placements) {
      if (node->type.rows.symbol == symbol)
        placement = {plan.arena_bytes + placement.offset, stride};
    }
    plan.arena_bytes +=
        checked_multiply(stride, symbol == Symbol::tokens ? capacity.tokens : capacity.outputs);
  }
  return plan;
}

}  // namespace thinbit
