// The ops of graphs that are quantized already. Constant codes keep their values; a pair that
// rounds an activation becomes a Quantize and a Dequantize; and anything else is float arithmetic.
#include <algorithm>
#include <cmath>

#include "base/sizes.h"
#include "frontends/onnx/call.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace thinbit {
namespace {

using enum Operation;

struct Factors {
  Tensor scale;
  Tensor zero;  // It has the type of the codes.
  int64_t axis = 1;
  int64_t block = 0;
};

int bits_of(const Tensor& codes) {
  return codes.bits > 0 ? codes.bits : static_cast<int>(8 * dtype_size(codes.dtype));
}
int64_t lowest_of(const Tensor& codes) {
  return codes.dtype < DType::u64 ? -(int64_t{1} << (bits_of(codes) - 1)) : 0;
}

Tensor zero_of(const Call& call, size_t input, OnnxType type) {
  Tensor zero = call.has(input) ? call[input] : call.make.constant(Array(type.dtype, {}), false);
  if (!call.has(input)) zero.bits = type.bits;
  require(!is_float(zero.dtype) && dtype_size(zero.dtype) <= 4, "codes of {} are unsupported",
          dtype_name(zero.dtype));
  return zero;
}

// A scale or a zero point as floats, shaped to broadcast over x.
Tensor spread(const Call& call, const Tensor& factor, const Factors& factors, const Tensor& x) {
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

std::optional<Rounding> simple_rounding(const Call& call, const Factors& factors) {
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

Tensor quantize(const Call& call, const Tensor& x, const Factors& factors) {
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

// The numbers are made only when they are packed.
Tensor stored_weights(const Call& call, const Tensor& codes, const Factors& factors) {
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

Tensor dequantize(const Call& call, const Tensor& codes, const Factors& factors) {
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

Factors factors_at(const Call& call, size_t scale, OnnxType type, int64_t axis) {
  return {call[scale], zero_of(call, scale + 1, type), axis, call.integer("block_size")};
}

Tensor dequantize_at(const Call& call, size_t input, int64_t axis) {
  return dequantize(call, call[input],
                    factors_at(call, input + 1, {call[input].dtype, call[input].bits}, axis));
}

// Codes less their zero point, as floats.
Tensor centred(const Call& call, size_t input, int64_t axis) {
  const Tensor zero = zero_of(call, input + 2, {call[input].dtype});
  return dequantize(call, call[input], {call.make.scalar(1).expanded(zero.shape()), zero, axis});
}

Tensor as_int32(Tensor whole_floats) {
  whole_floats.dtype = DType::i32;
  return whole_floats;
}

Tensor quantize_dynamically(const Call& call) {
  TensorBuilder& make = call.make;
  const auto extreme = [&](Reduction kind, Operation with_zero) {
    return make.binary(with_zero,
                       make.reshape(make.reduce(kind, call[0], all_axes(call[0].rank())), {}), 0);
  };
  const Tensor least = extreme(Reduction::minimum, minimum);
  const Tensor scale =
      make.formula("Scale", DType::f32, {least, extreme(Reduction::maximum, maximum)},
                   [](float low, float high) { return high > low ? (high - low) / 255 : 1; });
  const Tensor zero = quantize(call, make.binary(multiply, least, -1),
                               {scale, make.constant(Array(DType::u8, {}))});
  call.set(1, scale);
  call.set(2, zero);
  return quantize(call, call[0], {scale, zero});
}

Tensor quantized_conv(const Call& call) {
  for (const size_t input : {3, 4, 5}) {
    if (call.has(input)) call.constant(input);
  }
  Tensor result = convolve(call, dequantize_at(call, 0, 1), dequantize_at(call, 3, 0));
  if (call.has(8)) {
    const Tensor bias = call.make.binary(multiply, call.make.cast(call[8], DType::f32),
                                         call.make.binary(multiply, call[1], call[4]));
    result = call.make.binary(add, result, along_axis(call, bias, result, 1));
  }
  return quantize(call, result, factors_at(call, 6, {DType::u8}, 1));
}

// Each byte of the last axis becomes 8 / bits codes, the first from the low bits.
Tensor unpacked(const Call& call, size_t input, int bits, int64_t rows, int64_t columns) {
  const Tensor bytes = call.constant(input);
  require(bytes.dtype == DType::u8 && bytes.count() % rows == 0 &&
              bytes.count() / rows * 8 / bits >= columns,
          "input {} is not {} rows of {} codes; zero points that are floats are unsupported", input,
          rows, columns);
  const auto literal = std::dynamic_pointer_cast<const Literal>(
      call.make.matrix(bytes, all_axes(bytes.rank()), bytes.count())->op);
  Tensor codes = call.make.constant(
      DType::u8, {rows, columns},
      [=, stride = bytes.count() / rows] {
        const Array result(DType::u8, {rows, columns});
        const Array packed = literal->array().as(DType::u8);
        const std::span<const uint8_t> values = packed.values<uint8_t>();
        for (int64_t i = 0; i < rows * columns; ++i) {
          const int64_t bit = i % columns * bits;
          result.writable<uint8_t>()[i] =
              values[i / columns * stride + bit / 8] >> bit % 8 & ((1 << bits) - 1);
        }
        return result;
      },
      TensorBuilder::varies(bytes));
  codes.bits = bits;
  return codes;
}

Tensor matmul_n_bits(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  const int64_t channels = call.integer("N");
  const int64_t inputs = call.integer("K");
  const int64_t block = call.integer("block_size");
  require((bits == 2 || bits == 4 || bits == 8) && !call.has(4),
          "{} bits or a g_idx are unsupported", bits);
  require(channels > 0 && inputs > 0 && block > 0, "needs N, K and block_size");
  const Tensor zero =
      call.has(3) ? unpacked(call, 3, static_cast<int>(bits), channels, (inputs - 1) / block + 1)
                  : call.make.constant(Array::of({}, Shape{int64_t{1} << (bits - 1)}), false);
  const Tensor weights =
      dequantize(call, unpacked(call, 1, static_cast<int>(bits), channels, inputs),
                 {call.constant(2), zero, 1, block});
  const Tensor product = call.make.matmul(call[0], weights.transposed(), call.label());
  return call.has(5) ? call.make.binary(add, product, call[5]) : product;
}

}  // namespace

void add_quantized_ops(Importers& table) {
  table["QuantizeLinear"] = table["com.microsoft.QuantizeLinear"] = [](const Call& call) {
    const int64_t type = call.integer("output_dtype");
    return quantize(call, call[0],
                    factors_at(call, 1, type == 0 ? OnnxType{DType::u8} : OnnxType::numbered(type),
                               call.integer("axis", 1)));
  };
  table["DequantizeLinear"] = table["com.microsoft.DequantizeLinear"] = [](const Call& call) {
    const Tensor result = dequantize_at(call, 0, call.integer("axis", 1));
    const int64_t type = call.integer("output_dtype");
    return type == 0 ? result : call.make.cast(result, OnnxType::numbered(type).dtype);
  };
  table["DynamicQuantizeLinear"] = quantize_dynamically;
  table["MatMulInteger"] = [](const Call& call) {
    return call.make.matmul(as_int32(centred(call, 0, -2)), centred(call, 1, -1), call.label());
  };
  table["ConvInteger"] = [](const Call& call) {
    for (const size_t input : {1, 3}) {
      if (call.has(input)) call.constant(input);
    }
    // As floats, its weights leave the inputs unrounded.
    const Tensor weights = call.make.constant(call.make.read(centred(call, 1, 0)));
    return as_int32(convolve(call, centred(call, 0, 1), weights));
  };
  table["QLinearMatMul"] = [](const Call& call) {
    const Tensor product =
        call.make.matmul(dequantize_at(call, 0, -2), dequantize_at(call, 3, -1), call.label());
    return quantize(call, product, factors_at(call, 6, {DType::u8}, -2));
  };
  table["QLinearConv"] = quantized_conv;
  table["com.microsoft.MatMulNBits"] = matmul_n_bits;
}

}  // namespace thinbit
