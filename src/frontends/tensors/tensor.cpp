#include "frontends/tensors/tensor.h"

#include <algorithm>

#include "base/error.h"

namespace thinbit {

int64_t checked_axis(int64_t index, int64_t rank) {
  require(index >= -rank && index < rank, "there is no axis {} at rank {}", index, rank);
  return index < 0 ? index + rank : index;
}

int64_t Tensor::axis(int64_t index) const { return checked_axis(index, rank()); }

Tensor Tensor::transposed() const { return permuted(with_last(all_axes(rank()), {axis(-2)})); }

Axes with_last(Axes order, const Axes& last) {
  std::erase_if(order, [&](int64_t axis) { return std::ranges::contains(last, axis); });
  order.insert(order.end(), last.begin(), last.end());
  return order;
}

}  // namespace thinbit
