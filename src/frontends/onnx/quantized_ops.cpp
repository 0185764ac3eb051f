// The ops of graphs that are quantized already.
#include "frontends/onnx/codes.h"

namespace thinbit {
namespace {

using enum Operation;

Tensor zero_of(const Call& call, size_t input, OnnxType type) {
  Tensor zero = call.has(input) ? call[input] : call.make.constant(Array(type.dtype, {}), false);
  if (!call.has(input)) zero.bits = type.bits;
  require(!is_float(zero.dtype) && dtype_size(zero.dtype) <= 4, "codes of {} are unsupported",
          dtype_name(zero.dtype));
  return zero;
}

CodeFactors factors_at(const Call& call, size_t scale, OnnxType type, int64_t axis) {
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
