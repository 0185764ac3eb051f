#include <algorithm>

#include "base/error.h"
#include "frontends/tensors/builder.h"
#include "ops/batched.h"
#include "ops/linear.h"
#include "ops/sliding.h"

namespace thinbit {
namespace {

constexpr int64_t max_groups = 4096;
const Axes channels_last = {0, 2, 3, 1};

Shape output_shape(const Window& window, int64_t channels) {
  return {window.images, channels, window.y.outputs, window.x.outputs};
}

}  // namespace

Tensor TensorBuilder::batch_matmul(Tensor a, Tensor b) {
  const Shape batch =
      broadcast(a.view.part(0, a.rank() - 2).shape, b.view.part(0, b.rank() - 2).shape);
  const auto with_batch = [&](int64_t rows, int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    check_size(shape);
    return shape;
  };
  const int64_t depth = a.shape().back();
  const Shape shape = with_batch(a.shape()[a.rank() - 2], b.shape().back());
  if (a.count() == 0 || b.count() == 0) return zeros(a.dtype, shape);
  a = held_in(Element::f32, a).expanded(with_batch(a.shape()[a.rank() - 2], depth));
  b = held_in(Element::f32, b).expanded(with_batch(depth, shape.back()));
  // Attention's heads then come out side by side, as its values had them.
  const int64_t last = b.rank() - 1;
  const Axes order =
      b.view.strides[last] == 1 ? with_last(b.view.order(), {last}) : all_axes(b.rank());
  const Tensor result = tensor(nullptr, a.dtype, shape, order);
  const int64_t columns = result.view.strides[last - 1];
  return tensor(
      emit(std::make_shared<BatchMatmul>(std::vector{a.view, b.view}, result.view, columns),
           {a.node, b.node}),
      a.dtype, shape, order);
}

Tensor TensorBuilder::matmul(Tensor a, Tensor b, const std::string& label) {
  if (a.rank() == 0 || b.rank() == 0 ||
      a.shape().back() != b.shape()[std::max<int64_t>(b.rank() - 2, 0)]) {
    fail("cannot multiply {} by {}", format_shape(a.shape()), format_shape(b.shape()));
  }
  // A vector is a matrix of one row or column, which the result lacks.
  if (a.rank() == 1 || b.rank() == 1) {
    const bool is_row = a.rank() == 1;
    const Tensor product = is_row ? matmul(reshape(a, {1, a.count()}), b, label)
                                  : matmul(a, reshape(b, {b.count(), 1}), label);
    Shape shape = product.shape();
    shape.erase(shape.end() - (is_row && b.rank() > 1 ? 2 : 1));
    return reshape(product, shape);
  }
  if (is_constant(a) || varies(b) || b.rank() > 2 || b.count() == 0) return batch_matmul(a, b);
  const Axes order = with_last(a.view.order(), {a.rank() - 1});
  Shape shape = a.shape();
  shape.back() = b.shape().back();
  Node* const x = matrix(held_in(Element::f32, a), order, a.shape().back());
  return tensor(graph.make<Linear>({x, weight_matrix(b.transposed(), Part::post, !is_float(a.dtype),
                                                     label, label)}),
                a.dtype, shape, order);
}

Tensor TensorBuilder::convolve(const Tensor& x, const Tensor& weights, const Window& window,
                               int64_t groups, const std::string& label) {
  const int64_t channels = weights.shape()[0];
  const int64_t depth = weights.shape()[1];
  const Shape shape = output_shape(window, channels);
  check_size(shape);
  if (groups < 1 || channels % groups != 0 || x.shape()[1] / groups != depth ||
      x.shape()[1] % groups != 0 || weights.count() == 0) {
    fail("weights of {} in {} groups do not fit {} channels", format_shape(weights.shape()), groups,
         x.shape()[1]);
  }
  if (x.count() == 0) return zeros(x.dtype, shape);
  const int64_t width = channels / groups;
  if (depth == 1 && groups > 1) {
    // Each output channel gets its own copy of the input.
    const auto [images, y, across] = window;
    const Tensor spread = reshape(x, {images, groups, 1, y.size, across.size})
                              .expanded({images, groups, width, y.size, across.size});
    Node* const result = graph.make<Depthwise>(
        {matrix(spread, {0, 3, 4, 1, 2}, channels), matrix(weights, {1, 2, 3, 0}, channels)}, label,
        window);
    return tensor(result, x.dtype, shape, channels_last);
  }
  require(groups <= max_groups, "a convolution has at most {} groups, unless it is depthwise",
          max_groups);
  const Tensor pixels =
      tensor(matrix(x, channels_last, x.shape()[1]), x.dtype, x.shape(), channels_last);
  // A Slice is no dense matrix to take views of.
  const bool is_view = pixels.node->as<Operator>()->view_offset().has_value();
  std::vector<Tensor> parts;
  for (int64_t group = 0; group < groups; ++group) {
    const Tensor part = weights.sliced(0, group * width, width).permuted(channels_last);
    Node* const result = graph.make<Linear>(
        {matrix((is_view ? x : pixels).sliced(1, group * depth, depth), channels_last, depth),
         weight_matrix(part, window.input_rows() > window.images ? Part::conv : Part::post, false,
                       label, groups > 1 ? fmt::format("{}/{}", label, group) : label)},
        Epilogue{}, window.is_pointwise() ? std::nullopt : std::optional(window));
    parts.push_back(tensor(result, x.dtype, output_shape(window, width), channels_last));
  }
  return concat(parts, 1);
}

Tensor TensorBuilder::max_pool(const Tensor& x, const Window& window) {
  const Shape shape = output_shape(window, x.shape()[1]);
  if (x.count() == 0) return zeros(x.dtype, shape);
  Node* const pixels = matrix(held_in(Element::f32, x), channels_last, x.shape()[1]);
  return tensor(emit(std::make_shared<MaxPool>(window), {pixels}), x.dtype, shape, channels_last);
}

}  // namespace thinbit
