#include "frontends/onnx/codes.h"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.h"

namespace thinbit {
namespace {

using enum Operation;

int bits_of(const Tensor& codes) {
  return codes.bits > 0 ? codes.bits : static_cast<int>(8 * dtype_size(codes.dtype));
}
int64_t lowest_of(const Tensor& codes) {
  return codes.dtype < DType::u64 ? -(int64_t{1} << (bits_of(codes) - 1)) : 0;
}

// A scale or a zero point as floats, shaped to broadcast over x.
Tensor spread(const Call& call, const Tensor& factor, const CodeFactors& factors, const Tensor& x) {
  const Tensor floats = call.make.cast(factor, DType::f32);
  if (factor.count() == 1) return call.make.reshape(floats, {});
  const int64_t axis = x.axis(factors.axis);
  if (factors.block == 0) return factor.rank() == 1 ? along_axis(call, floats, x, axis) : floats;
  require(factors.block > 0 && factor.rank() == x.rank(), "the scales do not fit blocks of {}",
          factors.block);
  Shape blocks = all_axes(x.shape()[axis]);
  for (int64_t& index : blocks) index /= factors.block;
  return call.make.gather(floats, call.make.constant(Array::of({std::ssize(blocks)}, blocks)),
                          axis);
}

std::optional<Rounding> simple_rounding(const Call& call, const CodeFactors& factors) {
  const auto is_number = [](const Tensor& factor) {
    return factor.count() == 1 && TensorBuilder::is_constant(factor);
  };
  if (!is_number(factors.scale) || !is_number(factors.zero) || bits_of(factors.zero) != 8)
    return std::nullopt;
  const float scale = call.make.read(factors.scale).as(DType::f32).values<float>()[0];
  if (!std::isnormal(scale) || scale < 0) return std::nullopt;
  return Rounding{scale, call.make.read(factors.zero).as(DType::i64).values<int64_t>()[0] -
                             lowest_of(factors.zero)};
}

// The numbers are made only when they are packed.
Tensor stored_weights(const Call& call, const Tensor& codes, const CodeFactors& factors) {
  const auto literal_of = [&](const Tensor& x) {
    return std::dynamic_pointer_cast<const Literal>(
        call.make.matrix(x, all_axes(x.rank()), x.count())->op);
  };
  const Shape& shape = codes.shape();
  const bool is_whole = factors.scale.count() == 1;
  const int64_t axis = is_whole ? 0 : codes.axis(factors.axis);
  const int64_t size = is_whole ? 1 : shape[axis];
  const int64_t stride = is_whole ? 1 : View::dense(shape).strides[axis];
  const int64_t block = is_whole ? 0 : factors.block;
  const int64_t blocks = block > 0 ? (size - 1) / block + 1 : size;
  require(block >= 0 &&
              factors.scale.count() == (block > 0 ? codes.count() / size * blocks : size) &&
              (factors.zero.count() == 1 || factors.zero.count() == factors.scale.count()),
          "the scales and zero points do not fit {}", format_shape(shape));
  const auto place = [=](int64_t index) {
    const int64_t along = index / stride % size;
    return block == 0 ? along
                      : (index / stride / size * blocks + along / block) * stride + index % stride;
  };
  const Array scales = call.make.read(factors.scale).as(DType::f32);
  const Array zeros = call.make.read(factors.zero).as(DType::i64);
  const int64_t lowest = lowest_of(codes);
  const int bits = bits_of(codes);
  const StoredCodes stored{
      [scales, place, values = scales.values<float>()](int64_t index) {
        return values[place(index)];
      },
      [zeros, place, lowest, values = zeros.values<int64_t>()](int64_t index) {
        return values[values.size() > 1 ? place(index) : 0] - lowest;
      },
      bits,
      is_whole ? 0 : stride,
      block,
      std::ranges::count(zeros.values<int64_t>(), lowest + (int64_t{1} << (bits - 1))) ==
          zeros.count()};
  const auto load = [stored, lowest, shape, literal = literal_of(codes)] {
    const Array result(DType::f32, shape);
    const std::span<const float> values = literal->array().values<float>();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      result.writable<float>()[i] =
          (values[i] - static_cast<float>(stored.zero(i) + lowest)) * stored.scale(i);
    }
    return result;
  };
  return call.make.constant(
      factors.scale.dtype, shape, load,
      std::ranges::any_of(std::array{codes, factors.scale, factors.zero}, TensorBuilder::varies),
      stored);
}

}  // namespace

Tensor quantize(const Call& call, const Tensor& x, const CodeFactors& factors) {
  const auto lowest = static_cast<float>(lowest_of(factors.zero));
  Tensor codes = call.make.formula(
      "QuantizeLinear", factors.zero.dtype,
      {x, spread(call, factors.scale, factors, x), spread(call, factors.zero, factors, x)},
      [lowest, highest = lowest + std::ldexp(1.0F, bits_of(factors.zero)) - 1](
          float value, float scale, float zero) {
        return std::min(highest, std::max(lowest, std::nearbyint(value / scale) + zero));
      });
  codes.bits = factors.zero.bits;
  const auto rounding = simple_rounding(call, factors);
  if (rounding && is_float(x.dtype) && !TensorBuilder::is_constant(codes))
    call.scope.roundings.emplace(codes.node, *rounding);
  return codes;
}

Tensor dequantize(const Call& call, const Tensor& codes, const CodeFactors& factors) {
  require(!is_float(codes.dtype) && is_float(factors.scale.dtype), "codes of {} are unsupported",
          dtype_name(codes.dtype));
  if (codes.count() > 0 && bits_of(codes) <= 8 && codes.node->type.element == Element::f32 &&
      std::ranges::all_of(std::array{codes, factors.scale, factors.zero},
                          TensorBuilder::is_constant)) {
    return stored_weights(call, codes, factors);
  }
  const auto made = call.scope.roundings.find(codes.node);
  const auto rounding = simple_rounding(call, factors);
  if (made != call.scope.roundings.end() && rounding && rounding->scale == made->second.scale &&
      rounding->zero == made->second.zero) {
    // The result lies as the codes do, so it takes their view.
    Node* const source = codes.node->inputs[0];
    const Grid grid =
        Grid({rounding->scale}, {static_cast<float>(rounding->zero)}).part(0, source->type.columns);
    Node* const bytes = call.make.graph.make<Quantize>({source}, std::make_shared<Grid>(grid));
    return {call.make.graph.make<Dequantize>({bytes}), codes.view, factors.scale.dtype};
  }
  const Tensor centred = call.make.binary(subtract, call.make.cast(codes, DType::f32),
                                          spread(call, factors.zero, factors, codes));
  return call.make.cast(
      call.make.binary(multiply, centred, spread(call, factors.scale, factors, codes)),
      factors.scale.dtype);
}

}  // namespace thinbit
