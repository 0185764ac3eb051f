// A tensor of any rank, as a front end sees it: a view of the dense matrix that a node computes.
//
// Transposing, slicing and most reshaping only change the view. Each op asks for the order of axes
// that suits it and otherwise keeps the one that it finds, so images stay channels-last throughout.
#pragma once

#include "ir/graph.h"
#include "tensor/view.h"

namespace thinbit {

inline constexpr int64_t max_rank = 16;

struct Tensor {
  const Shape& shape() const { return view.shape; }
  int64_t rank() const { return view.rank(); }
  int64_t count() const { return view.count(); }
  // From one that may count from the end. Throws if there is none.
  int64_t axis(int64_t index) const;

  Tensor with(View other) const { return {node, std::move(other), dtype, bits}; }
  Tensor permuted(const Axes& axes) const { return with(view.permuted(axes)); }
  Tensor expanded(const Shape& wanted) const { return with(view.expanded(wanted)); }
  Tensor sliced(int64_t along, int64_t first, int64_t size, int64_t step = 1) const {
    return with(view.sliced(along, first, size, step));
  }
  // The last two axes, swapped.
  Tensor transposed() const;

  // It holds f32 for any float type, and i64 or f32 for an integer. Null if there are no elements.
  Node* node = nullptr;
  View view;
  DType dtype = DType::f32;
  int bits = 0;  // For an integer that is narrower than its type.
};

int64_t checked_axis(int64_t index, int64_t rank);

// The order with these axes moved to its end.
Axes with_last(Axes order, const Axes& last);

}  // namespace thinbit
