// Where the elements of a tensor lie among those of a dense array. Changing a view moves no data.
#pragma once

#include <optional>

#include "tensor/dtype.h"

namespace thinbit {

// A permutation of axes, or a list of them.
using Axes = std::vector<int64_t>;
// 0, 1, ... rank - 1
Axes all_axes(int64_t rank);
Axes inverse_of(const Axes& order);
// From the largest key to the smallest. Equal ones keep their order.
Axes descending(const std::vector<int64_t>& keys);

struct View {
  static View dense(Shape shape);

  int64_t rank() const { return std::ssize(shape); }
  int64_t count() const { return element_count(shape); }
  // Whether it is row-major, from its offset on.
  bool is_dense() const;
  // The axes from the longest stride to the shortest.
  Axes order() const;
  // Of the element that is so far along in row-major order.
  int64_t offset_of(int64_t index) const noexcept;

  View permuted(const Axes& axes) const;
  // The axes from `first` up to `end`.
  View part(int64_t first, int64_t end) const;
  View sliced(int64_t axis, int64_t first, int64_t size, int64_t step = 1) const;
  // Broadcast as in NumPy. Throws if it cannot be.
  View expanded(const Shape& wanted) const;
  // Nullopt if that takes a copy.
  std::optional<View> reshaped(const Shape& wanted) const;
  // The same elements in the same order, with as few axes as can be.
  View collapsed() const;

  // Whether each axis stays within a row of so many columns, or moves by whole rows.
  bool keeps_to_rows(int64_t columns) const;
  // The same elements once such rows are `stride` apart.
  View spread(int64_t columns, int64_t stride) const;

  bool operator==(const View&) const = default;

  Shape shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;
};

// Throws if the shapes cannot be broadcast together.
Shape broadcast(const Shape& a, const Shape& b);

}  // namespace thinbit
