#include "runtime/sequence.h"

#include <algorithm>

#include "base/sizes.h"
#include "kernels/attention_layout.h"

namespace thinbit {

Sequence::Sequence(StateShape shape, SequenceLimits limits) : shape_(shape), limits_(limits) {
  pages_.reserve(divide_up(limits.context, block_tokens));
  table_.reserve(pages_.capacity());
}

void Sequence::reserve(int64_t tokens) {
  const int64_t room = std::min(round_up(length_ + tokens, limits_.growth), limits_.context);
  while (std::ssize(pages_) * block_tokens < room) {
    table_.push_back(pages_.emplace_back(shape_.block_bytes).data());
  }
}

void Sequence::cut_back(int64_t length) {
  if (length < length_) length_ = length - length % shape_.cut_unit;
}

}  // namespace thinbit
