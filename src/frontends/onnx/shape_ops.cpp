// Ops that make constants, or give a tensor another shape.
#include <algorithm>
#include <cmath>

#include "base/sizes.h"
#include "frontends/onnx/call.h"

namespace thinbit {
namespace {

Tensor constant_of(const Call& call, const OnnxTensor& tensor) {
  Tensor result = call.make.constant(tensor.array.value_or(Array(DType::f32, {1})), false);
  result.bits = tensor.type.bits;
  return result;
}

Tensor constant(const Call& call) {
  require(call.node.attributes.size() == 1, "needs one value");
  return std::visit(
      [&]<class T>(const T& value) -> Tensor {
        if constexpr (std::is_same_v<T, OnnxTensor>)
          return constant_of(call, value);
        else if constexpr (std::is_arithmetic_v<T>)
          return call.make.constant(Array::of({}, std::span(&value, 1)), false);
        else if constexpr (requires { Array::of({}, value); })
          return call.make.constant(Array::of({std::ssize(value)}, value), false);
        else
          fail("this kind of value is unsupported");
      },
      call.node.attributes.begin()->second);
}

Tensor constant_of_shape(const Call& call) {
  const Shape shape = call.integers(0);
  call.make.check_size(shape);
  return call.make.reshape(constant_of(call, call.get<OnnxTensor>("value", {})), {})
      .expanded(shape);
}

Tensor range(const Call& call) {
  const DType dtype = call[0].dtype;
  const auto number = [&](size_t input) -> long double {
    return is_float(dtype) || call[input].count() != 1
               ? call.number(input)
               : static_cast<long double>(call.integers(input).front());
  };
  const long double count = std::ceil((number(1) - number(0)) / number(2));
  require(count < 1e18L, "the range does not end");
  const Shape shape = {static_cast<int64_t>(std::max(count, 0.0L))};
  call.make.check_size(shape);
  const Tensor steps =
      call.make.cast(call.make.constant(Array::of(shape, all_axes(shape[0]))), dtype);
  const auto scalar = [&](size_t input) { return call.make.reshape(call[input], {}); };
  return call.make.binary(Operation::add, call.make.binary(Operation::multiply, steps, scalar(2)),
                          scalar(0));
}

Tensor shape_of(const Call& call) {
  const Tensor x = call[0];
  const auto place = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + x.rank() : index, 0, x.rank());
  };
  const int64_t first = place(call.integer("start"));
  const Shape sizes =
      x.view.part(first, std::max(first, place(call.integer("end", x.rank())))).shape;
  return call.make.constant(Array::of({std::ssize(sizes)}, sizes));
}

Tensor reshape(const Call& call) {
  const Tensor x = call[0];
  Shape shape = call.integers(1);
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (shape[i] == 0 && call.integer("allowzero") == 0) shape[i] = x.shape()[x.axis(i)];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = x.count() / std::max<int64_t>(element_count(shape), 1);
  }
  return call.make.reshape(x, shape);
}

Tensor flatten(const Call& call) {
  const Tensor x = call[0];
  const int64_t index = call.integer("axis", 1);
  const int64_t axis = index == x.rank() ? index : x.axis(index);
  return call.make.reshape(x, {x.view.part(0, axis).count(), x.view.part(axis, x.rank()).count()});
}

Tensor squeeze(const Call& call) {
  const Tensor x = call[0];
  const Axes axes = call.integers(1, "axes");
  Shape shape = x.shape();
  for (const int64_t axis : axes) {
    require(shape[x.axis(axis)] == 1, "axis {} of {} is not of size 1", axis,
            format_shape(x.shape()));
    shape[x.axis(axis)] = -1;
  }
  std::erase(shape, axes.empty() && !call.has(1) ? 1 : -1);
  return call.make.reshape(x, shape);
}

Tensor unsqueeze(const Call& call) {
  Axes axes = call.integers(1, "axes");
  Shape shape = call[0].shape();
  for (int64_t& axis : axes) axis = checked_axis(axis, std::ssize(shape) + std::ssize(axes));
  std::ranges::sort(axes);
  require(std::ranges::adjacent_find(axes) == axes.end(), "an axis is there twice");
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return call.make.reshape(call[0], shape);
}

Tensor transpose(const Call& call) {
  const Axes all = all_axes(call[0].rank());
  const Axes order = call.get("perm", Axes(all.rbegin(), all.rend()));
  require(std::ranges::is_permutation(order, all), "{} does not permute {} axes",
          format_shape(order), all.size());
  return call[0].permuted(order);
}

Tensor expand(const Call& call) {
  const Shape shape = broadcast(call[0].shape(), call.integers(1));
  call.make.check_size(shape);
  return call[0].expanded(shape);
}

Tensor tile(const Call& call) {
  Tensor x = call[0];
  const Shape repeats = call.integers(1);
  require(std::ssize(repeats) == x.rank(), "needs a count for each axis");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    View view = x.view;
    Shape shape = x.shape();
    view.shape.insert(view.shape.begin() + axis, repeats[axis]);
    view.strides.insert(view.strides.begin() + axis, 0);
    shape[axis] = checked_multiply(shape[axis], repeats[axis]);
    x = call.make.reshape(x.with(view), shape);
  }
  return x;
}

// DepthToSpace, or its inverse.
Tensor shuffle_pixels(bool to_space, const Call& call) {
  const Tensor x = call[0];
  const int64_t block = call.integer("blocksize");
  require(x.rank() == 4 && block > 0 && block <= 4096, "needs images and a block size");
  const Shape& from = x.shape();
  const bool is_first = call.text("mode", "DCR") == "DCR";
  const Axes order = is_first ? Axes{0, 3, 4, 1, 5, 2} : Axes{0, 1, 4, 2, 5, 3};
  const int64_t side = to_space ? 1 : block;
  const Shape space = {from[0],        to_space ? from[1] / block / block : from[1],
                       from[2] / side, block,
                       from[3] / side, block};
  const Shape depth = View::dense(space).permuted(inverse_of(order)).shape;
  const Tensor moved =
      call.make.reshape(x, to_space ? depth : space).permuted(to_space ? order : inverse_of(order));
  return call.make.reshape(moved,
                           to_space ? Shape{from[0], space[1], space[2] * block, space[4] * block}
                                    : Shape{from[0], space[1] * block * block, space[2], space[4]});
}

}  // namespace

void add_shape_ops(Importers& table) {
  table["Constant"] = constant;
  table["ConstantOfShape"] = constant_of_shape;
  table["Range"] = range;
  table["Shape"] = shape_of;
  table["Size"] = [](const Call& call) {
    return call.make.constant(Array::of({}, Shape{call[0].count()}));
  };
  table["Identity"] = [](const Call& call) { return call[0]; };
  table["Dropout"] = [](const Call& call) {
    require(!call.has(2) || call.number(2) == 0, "training is unsupported");
    call.set(1, call.make.cast(call.make.scalar(1), DType::boolean).expanded(call[0].shape()));
    return call[0];
  };
  table["Reshape"] = reshape;
  table["Flatten"] = flatten;
  table["Squeeze"] = squeeze;
  table["Unsqueeze"] = unsqueeze;
  table["Transpose"] = transpose;
  table["Expand"] = expand;
  table["Tile"] = tile;
  table["DepthToSpace"] = std::bind_front(shuffle_pixels, true);
  table["SpaceToDepth"] = std::bind_front(shuffle_pixels, false);
}

}  // namespace thinbit
