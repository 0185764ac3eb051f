#include "tensor/view.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace thinbit {

Axes all_axes(int64_t rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes inverse_of(const Axes& order) {
  Axes inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

Axes descending(const std::vector<int64_t>& keys) {
  Axes axes = all_axes(std::ssize(keys));
  std::ranges::sort(axes, {}, [&](int64_t axis) { return std::pair(-keys[axis], axis); });
  return axes;
}

View View::dense(Shape shape) {
  std::vector<int64_t> strides(shape.size(), element_count(shape) > 0 ? 1 : 0);
  for (int64_t i = std::ssize(shape) - 1; i > 0; --i) strides[i - 1] = strides[i] * shape[i];
  return {std::move(shape), std::move(strides)};
}

bool View::is_dense() const {
  const View flat = collapsed();
  return count() == 0 || flat.rank() == 0 || flat.strides == std::vector<int64_t>{1};
}

Axes View::order() const {
  // An axis that takes no step stays behind the one before it.
  std::vector<int64_t> keys(rank());
  for (int64_t i = 0, key = INT64_MAX; i < rank(); ++i) {
    keys[i] = key = shape[i] > 1 && strides[i] != 0 ? std::abs(strides[i]) : key;
  }
  return descending(keys);
}

int64_t View::offset_of(int64_t index) const noexcept {
  int64_t at = offset;
  for (int64_t i = rank() - 1; i >= 0 && index > 0; index /= shape[i--]) {
    at += index % shape[i] * strides[i];
  }
  return at;
}

View View::permuted(const Axes& axes) const {
  View result{{}, {}, offset};
  for (const int64_t axis : axes) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

View View::part(int64_t first, int64_t end) const {
  return {{shape.begin() + first, shape.begin() + end},
          {strides.begin() + first, strides.begin() + end},
          offset};
}

View View::sliced(int64_t axis, int64_t first, int64_t size, int64_t step) const {
  View result = *this;
  result.shape[axis] = size;
  if (size > 0) result.offset += first * strides[axis];
  if (size > 1) result.strides[axis] *= step;
  return result;
}

View View::expanded(const Shape& wanted) const {
  if (broadcast(shape, wanted) != wanted) {
    fail("{} does not broadcast to {}", format_shape(shape), format_shape(wanted));
  }
  View result{wanted, std::vector<int64_t>(wanted.size()), offset};
  for (int64_t i = 0; i < rank(); ++i) {
    if (shape[i] != 1) result.strides[i + result.rank() - rank()] = strides[i];
  }
  return result;
}

std::optional<View> View::reshaped(const Shape& wanted) const {
  View result = dense(wanted);
  if (result.count() != count()) {
    fail("{} cannot become {}", format_shape(shape), format_shape(wanted));
  }
  if (count() == 0) return result;
  result.offset = offset;
  // From the right, each new axis takes its elements out of one collapsed axis.
  View rest = collapsed();
  for (int64_t i = result.rank() - 1, from = rest.rank() - 1; i >= 0 && from >= 0; --i) {
    if (rest.shape[from] % wanted[i] != 0) return std::nullopt;
    result.strides[i] = rest.strides[from];
    rest.strides[from] *= wanted[i];
    rest.shape[from] /= wanted[i];
    if (rest.shape[from] == 1) --from;
  }
  return result;
}

View View::collapsed() const {
  View result{{}, {}, offset};
  for (int64_t i = 0; i < rank(); ++i) {
    if (shape[i] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == strides[i] * shape[i]) {
      result.shape.back() *= shape[i];
      result.strides.back() = strides[i];
    } else {
      result.shape.push_back(shape[i]);
      result.strides.push_back(strides[i]);
    }
  }
  return result;
}

bool View::keeps_to_rows(int64_t columns) const {
  int64_t last = offset % columns;
  for (int64_t i = 0; i < rank(); ++i) {
    if (strides[i] < 0) return false;
    last += (shape[i] - 1) * (strides[i] % columns);
  }
  return last < columns;
}

View View::spread(int64_t columns, int64_t stride) const {
  const auto moved = [&](int64_t at) { return at / columns * stride + at % columns; };
  View result{shape, strides, moved(offset)};
  std::ranges::transform(strides, result.strides.begin(), moved);
  return result;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() < b.size() ? b : a;
  const Shape& shorter = a.size() < b.size() ? a : b;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[i + result.size() - shorter.size()];
    if (size == 1) size = shorter[i];
    if (shorter[i] != 1 && shorter[i] != size) {
      fail("{} and {} do not broadcast", format_shape(a), format_shape(b));
    }
  }
  return result;
}

}  // namespace thinbit
