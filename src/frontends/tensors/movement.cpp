#include "ops/movement.h"

#include <algorithm>

#include "base/error.h"
#include "frontends/tensors/builder.h"

namespace thinbit {
namespace {

// A smaller table would gain little by rounding, as matrices are padded.
constexpr int64_t least_table_rows = 1024;
constexpr int64_t least_table_columns = 32;

// The product of the sizes from an axis on, in some order of the axes.
int64_t count_from(const Shape& shape, const Axes& order, int64_t axis) {
  int64_t count = 1;
  for (auto next = std::ranges::find(order, axis); next != order.end(); ++next)
    count *= shape[*next];
  return count;
}

// Keeps the order of the view but within the runs of axes that a reshape joins.
Axes order_for_reshape(const View& view, const Shape& wanted) {
  std::vector<int64_t> ends = {1};
  for (const int64_t size : wanted) ends.push_back(ends.back() * size);
  std::vector<int64_t> keys(view.rank());
  for (int64_t axis = 0, first = 0, count = 1, key = 0; axis < view.rank(); ++axis) {
    count *= view.shape[axis];
    if (view.shape[axis] > 1) key = std::max(key, std::abs(view.strides[axis]));
    if (!std::ranges::binary_search(ends, count)) continue;
    for (; first <= axis; ++first) keys[first] = key;
    key = 0;
  }
  return descending(keys);
}

}  // namespace

Tensor TensorBuilder::reshape(const Tensor& x, const Shape& shape) {
  check_size(shape);
  if (const auto view = x.view.reshaped(shape)) return x.with(*view);
  Tensor copy = x;
  const Axes order = order_for_reshape(x.view, shape);
  copy.view = tensor(nullptr, x.dtype, x.shape(), order).view.reshaped(shape).value_or(View{});
  // Its rows are those that the next op will most likely want.
  const View ordered = copy.view.permuted(copy.view.order());
  const auto last = std::find_if(ordered.shape.rbegin(), ordered.shape.rend(),
                                 [](int64_t size) { return size > 1; });
  copy.node = emit(std::make_shared<Copy>(x.view.permuted(order), *last), {x.node});
  return copy;
}

Tensor TensorBuilder::concat(std::vector<Tensor> parts, int64_t axis) {
  Shape shape = parts.front().shape();
  const DType dtype = parts.front().dtype;
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    Shape others = part.shape();
    if (others.size() == shape.size()) shape[axis] = others[axis] += shape[axis];
    if (others != shape || part.dtype != dtype) {
      fail("{} {} does not fit {} {}", dtype_name(part.dtype), format_shape(part.shape()),
           dtype_name(dtype), format_shape(parts.front().shape()));
    }
    check_size(shape);
  }
  std::erase_if(parts, [](const Tensor& part) { return part.count() == 0; });
  if (parts.size() < 2) return parts.empty() ? zeros(dtype, shape) : parts.front();
  const auto weight = [](const Tensor& part) {
    return std::pair(!is_constant(part), part.count());
  };
  const Tensor& lead = *std::ranges::max_element(parts, {}, weight);
  const Axes order = lead.view.order();
  std::vector<Node*> inputs;
  inputs.reserve(parts.size());
  for (const Tensor& part : parts) {
    inputs.push_back(
        matrix(held_in(element_for(dtype), part), order, count_from(part.shape(), order, axis)));
  }
  return tensor(emit(std::make_shared<Concat>(), inputs), dtype, shape, order);
}

Tensor TensorBuilder::gather(const Tensor& x, const Tensor& indexes, int64_t axis,
                             const std::string& label) {
  require(!is_float(indexes.dtype), "indexes must be integers");
  const int64_t size = x.shape()[axis];
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indexes.shape().begin(), indexes.shape().end());
  check_size(shape);
  if (element_count(shape) == 0) return zeros(x.dtype, shape);
  require(size > 0, "there is nothing to take from {}", format_shape(x.shape()));
  if (indexes.count() == 1 && is_constant(indexes)) {
    const int64_t index = read(indexes).as(DType::i64).values<int64_t>()[0];
    require(index >= -size && index < size, "the index {} is outside an axis of {}", index, size);
    return reshape(x.sliced(axis, index < 0 ? index + size : index, 1), shape);
  }
  const Axes order = x.view.order();
  Node* const table = matrix(x, order, count_from(x.shape(), order, axis) / size);
  Node* const list =
      matrix(held_in(Element::i64, indexes), all_axes(indexes.rank()), indexes.count());
  const auto* const literal = table->as<Literal>();
  const bool is_embedding = literal != nullptr && !literal->role.varies && !literal->codes &&
                            is_float(x.dtype) && x.rank() == 2 && axis == 0 &&
                            table->type.rows.size == size && size >= least_table_rows &&
                            table->type.columns >= least_table_columns;
  Shape listed = x.shape();
  listed[axis] = indexes.count();
  return reshape(
      tensor(emit(std::make_shared<Gather>(size, is_embedding ? label : ""), {table, list}),
             x.dtype, listed, order),
      shape);
}

}  // namespace thinbit
