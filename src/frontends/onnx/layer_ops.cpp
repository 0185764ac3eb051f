// Products, norms and reductions.
#include <algorithm>
#include <cmath>

#include "frontends/onnx/call.h"
#include "ops/norms.h"

namespace thinbit {
namespace {

using enum Operation;

constexpr int64_t max_running_sum = 4096;

Tensor scaled(const Call& call, const Tensor& x, float factor) {
  return factor == 1 ? x : call.make.binary(multiply, x, factor);
}

Tensor matmul(const Call& call, const Tensor& a, const Tensor& b) {
  require(is_float(a.dtype) && is_float(b.dtype), "a product of {} is unsupported",
          dtype_name(a.dtype));
  return call.make.matmul(a, b, call.label());
}

Tensor gemm(const Call& call) {
  require(call[1].rank() == 2, "the second input must be a matrix");
  const auto operand = [&](size_t input, const char* flag) {
    return call.integer(flag) != 0 && call[input].rank() > 1 ? call[input].transposed()
                                                             : call[input];
  };
  const Tensor product = scaled(call, matmul(call, operand(0, "transA"), operand(1, "transB")),
                                call.get("alpha", 1.0F));
  const float beta = call.get("beta", 1.0F);
  if (!call.has(2) || beta == 0) return product;
  return call.make.binary(add, product, scaled(call, call[2], beta));
}

Axes axes_from(const Tensor& x, int64_t axis) {
  const Axes all = all_axes(x.rank());
  return {all.begin() + x.axis(axis), all.end()};
}

Tensor inverse_deviation(const Call& call, const Tensor& variance) {
  return call.make.formula(
      "Rsqrt", variance.dtype, {variance},
      [epsilon = call.get("epsilon", 1e-5F)](float x) { return 1 / std::sqrt(x + epsilon); });
}

Tensor batch_norm(const Call& call) {
  call.refuse("training_mode");
  const Tensor x = call[0];
  const auto vector = [&](size_t input) { return along_axis(call, call[input], x, x.axis(1)); };
  const Tensor factor = call.make.binary(multiply, vector(1), inverse_deviation(call, vector(4)));
  const Tensor shift =
      call.make.binary(subtract, vector(2), call.make.binary(multiply, vector(3), factor));
  return call.make.binary(add, call.make.binary(multiply, x, factor), shift);
}

Tensor normalized(const Call& call, const Axes& axes, const Tensor& weight, const Tensor& bias) {
  return call.make.along(std::make_shared<LayerNorm>(call.get("epsilon", 1e-5F)), call[0], axes,
                         {weight, bias});
}

Tensor layer_norm(const Call& call) {
  const Tensor x = call[0];
  const Axes axes = axes_from(x, call.integer("axis", -1));
  if (call.node.outputs.size() > 1) {
    const Tensor mean = call.make.reduce(Reduction::mean, x, axes);
    const Tensor centred = call.make.binary(subtract, x, mean);
    call.set(1, mean);
    call.set(2, inverse_deviation(
                    call, call.make.reduce(Reduction::mean,
                                           call.make.binary(multiply, centred, centred), axes)));
  }
  return normalized(call, axes, call[1], call.has(2) ? call[2] : call.make.scalar(0));
}

Tensor instance_norm(const Call& call) {
  const Tensor x =
      normalized(call, axes_from(call[0], 2), call.make.scalar(1), call.make.scalar(0));
  return call.make.binary(add, call.make.binary(multiply, x, along_axis(call, call[1], x, 1)),
                          along_axis(call, call[2], x, 1));
}

// Before opset 13, it takes all the axes from the given one on together.
Axes softmax_axes(const Call& call) {
  if (call.scope.opset < 13) return axes_from(call[0], call.integer("axis", 1));
  return {call[0].axis(call.integer("axis", -1))};
}

Tensor log_softmax(const Call& call) {
  const Axes axes = softmax_axes(call);
  const Tensor x =
      call.make.binary(subtract, call[0], call.make.reduce(Reduction::maximum, call[0], axes));
  const Tensor total = call.make.reduce(
      Reduction::sum, call.make.formula("Exp", x.dtype, {x}, [](float a) { return std::exp(a); }),
      axes);
  return call.make.binary(
      subtract, x, call.make.formula("Log", x.dtype, {total}, [](float a) { return std::log(a); }));
}

Tensor reduce_over(const Call& call, Reduction kind, const Tensor& x, const Axes& axes) {
  const Tensor result = call.make.reduce(kind, x, axes);
  if (call.integer("keepdims", 1) != 0) return result;
  Shape shape = result.shape();
  for (const int64_t axis : axes) shape[axis] = -1;
  std::erase(shape, -1);
  return call.make.reshape(result, shape);
}

Tensor reduce(Reduction kind, const Call& call, const Tensor& x) {
  Axes axes = call.integers(1, "axes");
  if (axes.empty() && call.integer("noop_with_empty_axes") == 0) axes = all_axes(x.rank());
  for (int64_t& axis : axes) axis = x.axis(axis);
  require(std::set(axes.begin(), axes.end()).size() == axes.size(), "an axis is there twice");
  return reduce_over(call, kind, x, axes);
}

Tensor position_of(Reduction kind, const Call& call) {
  const int64_t axis = call[0].axis(call.integer("axis"));
  const int64_t size = call[0].shape()[axis];
  if (call.integer("select_last_index") == 0) return reduce_over(call, kind, call[0], {axis});
  const Tensor from_end = reduce_over(call, kind, call[0].sliced(axis, size - 1, size, -1), {axis});
  return call.make.formula("Sub", DType::i64, {from_end},
                           [size](int64_t index) { return size - 1 - index; });
}

// As a product with a triangle of ones. Encoders number their tokens so.
Tensor running_sum(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = x.axis(truncated(call.number(1)));
  const int64_t size = x.shape()[axis];
  require(size <= max_running_sum, "more than {} terms are unsupported", max_running_sum);
  const Tensor columns = call.make.constant(Array::of({size}, all_axes(size)));
  const Tensor triangle = call.make.formula(
      "Triangle", DType::f32, {call.make.reshape(columns, {size, 1}), columns},
      [sign = call.integer("reverse") != 0 ? -1 : 1,
       least = call.integer("exclusive") != 0 ? 1 : 0](int64_t term, int64_t sum) {
        return (sum - term) * sign >= least ? 1.0F : 0.0F;
      });
  const Axes order = with_last(all_axes(x.rank()), {axis});
  // With a third axis, the triangle is not taken for weights.
  const Tensor sums = call.make.matmul(call.make.cast(x.permuted(order), DType::f32),
                                       call.make.reshape(triangle, {1, size, size}), "");
  return call.make.cast(call.make.reshape(sums, x.permuted(order).shape()), x.dtype)
      .permuted(inverse_of(order));
}

}  // namespace

void add_layer_ops(Importers& table) {
  table["MatMul"] = [](const Call& call) { return matmul(call, call[0], call[1]); };
  table["Gemm"] = gemm;
  table["Attention"] = attention;
  table["BatchNormalization"] = batch_norm;
  table["LayerNormalization"] = layer_norm;
  table["InstanceNormalization"] = instance_norm;
  table["Softmax"] = [](const Call& call) {
    return call.make.along(std::make_shared<Softmax>(), call[0], softmax_axes(call));
  };
  table["LogSoftmax"] = log_softmax;
  const std::map<std::string, Reduction> kinds = {{"Sum", Reduction::sum},
                                                  {"Mean", Reduction::mean},
                                                  {"Prod", Reduction::product},
                                                  {"Max", Reduction::maximum},
                                                  {"Min", Reduction::minimum}};
  for (const auto& entry : kinds) {
    table["Reduce" + entry.first] = [kind = entry.second](const Call& call) {
      return reduce(kind, call, call[0]);
    };
  }
  table["ReduceL2"] = [](const Call& call) {
    const Tensor squares =
        reduce(Reduction::sum, call, call.make.binary(multiply, call[0], call[0]));
    return call.make.cast(
        call.make.formula("Sqrt", DType::f32, {squares}, [](float x) { return std::sqrt(x); }),
        squares.dtype);
  };
  table["ArgMax"] = std::bind_front(position_of, Reduction::at_maximum);
  table["ArgMin"] = std::bind_front(position_of, Reduction::at_minimum);
  table["CumSum"] = running_sum;
}

}  // namespace thinbit
