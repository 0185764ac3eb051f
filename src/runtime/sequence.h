// The memory of one sequence of tokens: a table of blocks, each with every state of the graph for
// block_tokens positions. A block takes room only once the sequence reaches it.
#pragma once

#include <vector>

#include "base/pages.h"

namespace thinbit {

struct StateShape {
  int64_t block_bytes = 0;
  // A sequence can be cut back only to a multiple of this many tokens.
  int64_t cut_unit = 1;
};

struct SequenceLimits {
  int64_t context;
  int64_t growth = 1;  // Room is made for a multiple of this many tokens.
};

class Sequence {
 public:
  Sequence(StateShape shape, SequenceLimits limits);

  int64_t length() const { return length_; }
  std::byte* const* blocks() const { return table_.data(); }

  // Makes room for more tokens, within the context. It maps pages, and does not use the heap.
  void reserve(int64_t tokens);
  // Counts tokens that there is room for as part of the sequence.
  void advance(int64_t tokens) { length_ += tokens; }

  // Keeps at most `length` tokens. The blocks stay, for the tokens to come.
  void cut_back(int64_t length);

 private:
  StateShape shape_;
  SequenceLimits limits_;
  int64_t length_ = 0;
  std::vector<Pages> pages_;
  std::vector<std::byte*> table_;
};

}  // namespace thinbit
