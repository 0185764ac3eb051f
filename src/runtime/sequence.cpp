#include "runtime/sequence.h"

#include "base/sizes.h"
#include "kernels/attention_layout.h"

namespace thinbit {

Sequence::Sequence(StateShape shape, int64_t max_length) : shape_(shape) {
  pages_.reserve(divide_up(max_length, block_tokens));
  table_.reserve(pages_.capacity());
}

void Sequence::reserve(int64_t tokens) {
  while (std::ssize(pages_) * block_tokens < length_ + tokens) {
    table_.push_back(pages_.emplace_back(shape_.block_bytes).data());
  }
}

void Sequence::cut_back(int64_t length) {
  if (length < length_) length_ = length - length % shape_.cut_unit;
}

}  // namespace thinbit
