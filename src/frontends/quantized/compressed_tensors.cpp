// The integer formats of compressed-tensors. An i8 is a signed level, and what is packed is that
// level plus half the number of codes.
//
//   weight             i8 [channels, inputs], or else
//   weight_packed      i32 [channels, words for the inputs], with
//   weight_shape       i64 [2]
//   weight_scale       [channels, groups], or one value
//   weight_zero_point  i8 like the scales, or i32 [words for the channels, groups]
//   weight_g_idx       i32 [inputs], each input's group, if actorder is "group"
#include <algorithm>

#include "base/sizes.h"
#include "frontends/quantized/compressed_schemes.h"
#include "frontends/quantized/methods.h"

namespace thinbit {
namespace {

void levels_to_codes(const Module& module, int bits, std::span<uint8_t> values) {
  uint8_t all = 0;
  for (uint8_t& value : values) all |= value += 1 << (bits - 1);
  if (all >> bits != 0) fail("{} has integers of more than {} bits", module.place(), bits);
}

Shape unpacked_shape(const Module& module) {
  if (!module.has("weight_packed")) return module.matrix_shape("weight");
  Shape shape = module.read<int64_t>(module.tensor("weight_shape", {2}, DType::i64));
  require(std::ranges::min(shape) >= 1 && std::ranges::max(shape) <= max_config_size,
          "{}.weight_shape holds {}, which is no matrix's shape", module.place(),
          format_shape(shape));
  return shape;
}

auto code_reader(const Module& module, const Shape& shape, int bits) {
  const bool is_packed = module.has("weight_packed");
  const int64_t words = packed_words(shape[1], bits);
  const TensorInfo& weights = is_packed
                                  ? module.tensor("weight_packed", {shape[0], words}, DType::i32)
                                  : module.tensor("weight", shape, DType::i8);
  return [=](int64_t channel, std::span<uint8_t> codes) {
    const auto read_row = [&](std::span<std::byte> row) {
      module.checkpoint->read_bytes(weights, channel * std::ssize(row), row);
    };
    if (is_packed) {
      std::vector<uint32_t> packed(words);
      read_row(std::as_writable_bytes(std::span(packed)));
      unpack_codes(packed, bits, codes);
    } else {
      read_row(std::as_writable_bytes(codes));
      levels_to_codes(module, bits, codes);
    }
  };
}

// One value may be a scalar or a list of one.
Shape factor_shape(const TensorInfo& stored, const IntegerScheme& scheme, const Shape& by_group) {
  return scheme.has_one_scale ? Shape(stored.shape.size(), 1) : by_group;
}

std::vector<uint8_t> read_zero_points(const Module& module, const IntegerScheme& scheme,
                                      int64_t channels, int64_t groups) {
  constexpr const char* part = "weight_zero_point";
  if (scheme.is_symmetric && !module.has(part)) return {};
  if (module.tensor(part).dtype == DType::i32) {
    const TensorInfo& packed = module.tensor(part, {packed_words(channels, scheme.bits), groups});
    const std::vector<uint32_t> by_group = transposed(module.read<uint32_t>(packed), groups);
    return transposed(unpack_rows(by_group, scheme.bits, channels), channels);
  }
  const Shape shape = factor_shape(module.tensor(part), scheme, {channels, groups});
  std::vector<uint8_t> zeros = module.read<uint8_t>(module.tensor(part, shape, DType::i8));
  levels_to_codes(module, scheme.bits, zeros);
  zeros.resize(channels * groups, zeros.front());
  return zeros;
}

std::vector<int32_t> groups_of_inputs(const Module& module, int64_t inputs, int64_t group_size) {
  if (module.has("weight_g_idx")) {
    auto groups = module.read<int32_t>(module.tensor("weight_g_idx", {inputs}, DType::i32));
    // It is saved full of -1 if calibration never set it.
    if (groups.front() != -1) return groups;
  }
  return consecutive_groups(inputs, group_size);
}

IntegerMatrix matrix_of(const Module& module, const IntegerScheme& scheme) {
  const Shape shape = unpacked_shape(module);
  const auto read_codes = code_reader(module, shape, scheme.bits);
  const int64_t channels = shape[0];
  const int64_t groups = divide_up(shape[1], scheme.group_size);
  const TensorInfo& scales = module.tensor(
      "weight_scale", factor_shape(module.tensor("weight_scale"), scheme, {channels, groups}));
  const auto load = [=]() -> IntegerContents {
    std::vector<float> values = module.floats(scales);
    values.resize(channels * groups, values.front());
    return {std::move(values), read_zero_points(module, scheme, channels, groups), read_codes};
  };
  return {channels,
          groups,
          groups_of_inputs(module, shape[1], scheme.group_size),
          scheme.bits,
          scheme.is_symmetric,
          scales.dtype,
          load};
}

}  // namespace

MatrixFinder compressed_matrices(const Config& config) {
  return [schemes = CompressedSchemes(config)](const Module& module) {
    const bool is_quantized = module.has("weight_scale") || module.has("weight_packed");
    return is_quantized ? std::optional(matrix_of(module, schemes.of(module.name))) : std::nullopt;
  };
}

}  // namespace thinbit
