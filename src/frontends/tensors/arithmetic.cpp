#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "frontends/tensors/builder.h"
#include "ops/elementwise.h"
#include "tensor/half.h"

namespace thinbit {
namespace {

// How a result lies in memory: as the input that has the most to say does.
struct Layout {
  Layout(const Tensor& lead, const Shape& result_shape) : shape(result_shape) {
    const View view = lead.view.expanded(shape);
    order = view.order();
    for (inner = view.rank() - 1; inner > 0 && shape[order[inner]] == 1;) --inner;
    columns = inner < 0 ? 1 : shape[order[inner]];
    const bool is_whole =
        view.permuted(order).is_dense() && view.count() == lead.node->type.count();
    any_columns = is_whole ? lead.node->type.columns : columns;
  }

  Shape shape;
  Axes order;
  int64_t inner;  // The place in the order of the last axis that is longer than 1.
  int64_t columns;
  int64_t any_columns;  // For an op that does not care: those that need no Reshape.
};

bool leads(const Tensor& a, const Tensor& b) {
  const auto weight = [](const Tensor& x) {
    return std::pair(x.count(), !TensorBuilder::is_constant(x));
  };
  return weight(a) > weight(b);
}

int64_t integer_result(Operation operation, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (operation == Operation::add) return static_cast<int64_t>(x + y);
  if (operation == Operation::subtract) return static_cast<int64_t>(x - y);
  if (operation == Operation::multiply) return static_cast<int64_t>(x * y);
  if (operation == Operation::divide)
    return b == 0 ? 0 : b == -1 ? static_cast<int64_t>(-x) : a / b;
  return operation == Operation::maximum ? std::max(a, b) : std::min(a, b);
}

}  // namespace

Tensor TensorBuilder::held_in(Element element, Tensor x) {
  if (x.count() == 0 || x.node->type.element == element) return x;
  const auto op =
      element == Element::f32
          ? std::make_shared<Formula>("Cast", [](int64_t a) { return static_cast<float>(a); })
          : std::make_shared<Formula>("Cast", [](float a) { return truncated(a); });
  x.node = emit(op, {x.node});
  return x;
}

Tensor TensorBuilder::cast(const Tensor& x, DType dtype) {
  const bool narrows = x.dtype != dtype && x.dtype != DType::boolean;
  Tensor result = x;
  if (narrows && dtype == DType::boolean) {
    result = formula("Cast", dtype, {x}, [](float a) { return a == 0 ? 0.0F : 1.0F; });
  } else if (narrows && is_float(dtype) && dtype_size(dtype) == 2) {
    result = formula("Cast", dtype, {x}, [dtype](float a) {
      return dtype == DType::f16 || !std::isfinite(a) ? f16_to_float(float_to_f16(a))
                                                      : bf16_to_float(float_to_bf16(a));
    });
  } else if (narrows && !is_float(dtype) && (is_float(x.dtype) || dtype_size(dtype) < 8)) {
    result = formula("Cast", dtype, {x}, [dtype](int64_t a) { return wrapped(a, dtype); });
  }
  result.dtype = dtype;
  result.bits = 0;
  return is_float(dtype) ? held_in(Element::f32, result) : result;
}

Tensor TensorBuilder::apply(const std::shared_ptr<const Formula>& op, DType dtype,
                            std::vector<Tensor> inputs) {
  Shape shape;
  for (const Tensor& x : inputs) shape = broadcast(shape, x.shape());
  check_size(shape);
  if (element_count(shape) == 0) return zeros(dtype, shape);
  const Layout layout(*std::ranges::min_element(inputs, leads), shape);
  std::vector<Node*> nodes;
  for (const Element element : op->arguments()) {
    const Tensor x = held_in(element, inputs[nodes.size()]);
    nodes.push_back(x.count() == 1 ? matrix(x, all_axes(x.rank()), 1)
                                   : matrix(x.expanded(shape), layout.order, layout.any_columns));
  }
  return tensor(emit(op, nodes), dtype, shape, layout.order);
}

Tensor TensorBuilder::integer_binary(Operation operation, const Tensor& a, const Tensor& b) {
  return formula(Binary(operation).name().c_str(), a.dtype, {a, b},
                 [operation, dtype = a.dtype](int64_t x, int64_t y) {
                   return wrapped(integer_result(operation, x, y), dtype);
                 });
}

Tensor TensorBuilder::binary(Operation operation, Tensor a, Tensor b) {
  require(is_float(a.dtype) == is_float(b.dtype), "cannot mix {} and {}", dtype_name(a.dtype),
          dtype_name(b.dtype));
  if (!is_float(a.dtype)) return integer_binary(operation, a, b);
  const DType dtype = a.dtype;
  const Shape shape = broadcast(a.shape(), b.shape());
  check_size(shape);
  if (element_count(shape) == 0) return zeros(dtype, shape);
  if (operation != Operation::subtract && operation != Operation::divide && leads(b, a))
    std::swap(a, b);
  const Layout layout(leads(b, a) ? b : a, shape);
  const Axes& order = layout.order;
  b = b.expanded(broadcast(b.shape(), Shape(shape.size(), 1)));

  int64_t columns = layout.columns;
  int64_t b_columns = 1;
  std::optional<View> rows;
  // A row for each channel is a bias or a scale even where it is as large as the first operand.
  if (b.count() == 1 || (b.shape() == shape && b.count() > columns)) {
    columns = layout.any_columns;
    if (b.count() > 1) b_columns = columns;
  } else {
    const Shape own = b.view.permuted(order).part(0, layout.inner).shape;
    const Shape all = View::dense(shape).permuted(order).part(0, layout.inner).shape;
    b_columns = b.shape()[order[layout.inner]];
    if (own != all && element_count(own) > 1) rows = View::dense(own).expanded(all);
  }
  Node* const result =
      emit(std::make_shared<Binary>(operation, rows),
           {matrix(a.expanded(shape), order, columns), matrix(b, order, b_columns)});
  return tensor(result, dtype, shape, order);
}

Tensor TensorBuilder::each(const std::shared_ptr<const Operator>& op, const Tensor& x) {
  require(is_float(x.dtype), "needs floats, not {}", dtype_name(x.dtype));
  if (x.count() == 0) return x;
  const Layout layout(x, x.shape());
  return tensor(emit(op, {matrix(x, layout.order, layout.any_columns)}), x.dtype, x.shape(),
                layout.order);
}

Tensor TensorBuilder::activate(Activation kind, const Tensor& x) {
  return each(std::make_shared<Activate>(kind), x);
}

Tensor TensorBuilder::reduce(Reduction kind, const Tensor& x, const Axes& axes) {
  const bool gives_positions = kind >= Reduction::at_maximum;
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  const DType dtype = gives_positions ? DType::i64 : x.dtype;
  if (x.count() == 0) {
    constexpr std::array<float, 7> neutral = {0, NAN, 1, -INFINITY, INFINITY};
    require(element_count(shape) == 0 || is_float(dtype) || kind == Reduction::sum,
            "an empty {} is unsupported", Reduce(kind).name());
    return element_count(shape) == 0
               ? zeros(dtype, shape)
               : cast(scalar(neutral[static_cast<size_t>(kind)]), dtype).expanded(shape);
  }
  // The axes need not move if they lie together.
  Axes order = x.view.order();
  int64_t length = 1;
  int64_t columns = 1;
  bool is_apart = false;
  for (const int64_t axis : order) {
    const bool is_reduced = shape[axis] < x.shape()[axis];
    is_apart |= is_reduced && columns > 1;
    if (is_reduced || length > 1) (is_reduced ? length : columns) *= x.shape()[axis];
  }
  if (is_apart) order = with_last(order, axes);
  const bool by_rows = is_apart || columns == 1;
  const Tensor numbers = is_float(x.dtype) ? x : held_in(Element::i64, x);
  Node* const result = emit(std::make_shared<Reduce>(kind, by_rows ? 0 : length),
                            {matrix(numbers, order, by_rows ? length : columns)});
  return tensor(result, dtype, shape, order);
}

Tensor TensorBuilder::along(const std::shared_ptr<const Operator>& op, const Tensor& x,
                            const Axes& axes, const std::vector<Tensor>& others) {
  require(is_float(x.dtype), "needs floats, not {}", dtype_name(x.dtype));
  if (x.count() == 0) return x;
  const Axes order = with_last(x.view.order(), axes);
  const Shape row = x.view.permuted(axes).shape;
  std::vector<Node*> inputs = {matrix(x, order, element_count(row))};
  for (const Tensor& other : others) {
    inputs.push_back(matrix(other.expanded(row), all_axes(std::ssize(row)), element_count(row)));
  }
  return tensor(emit(op, inputs), x.dtype, x.shape(), order);
}

}  // namespace thinbit
