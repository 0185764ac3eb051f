// AWQ, in the packing that AutoAWQ calls GEMM.
//
//   qweight  i32 [inputs, channels / 8]
//   qzeros   i32 [groups, channels / 8]
//   scales       [groups, channels]
//
// From its lowest nibble up, a word holds channels 0, 2, 4, 6, 1, 3, 5, 7.
#include <algorithm>

#include "frontends/quantized/methods.h"

namespace thinbit {
namespace {

constexpr int awq_bits = 4;

// `columns` is a transposed tensor, whose columns are as long as `codes`.
void extract_channel(std::span<const uint32_t> columns, int64_t channel, std::span<uint8_t> codes) {
  const int64_t shift = awq_bits * (channel % 2 * 4 + channel % 8 / 2);
  std::ranges::transform(columns.subspan(channel / 8 * codes.size(), codes.size()), codes.begin(),
                         [shift](uint32_t word) { return (word >> shift) & 0xf; });
}

IntegerMatrix matrix_of(const Module& module) {
  const int64_t inputs = module.matrix_shape("qweight")[0];
  const int64_t words = module.matrix_shape("qweight")[1];
  const int64_t groups = module.matrix_shape("scales")[0];
  const int64_t channels = 8 * words;
  const TensorInfo& weights = module.tensor("qweight", {inputs, words}, DType::i32);
  const TensorInfo& zeros = module.tensor("qzeros", {groups, words}, DType::i32);
  const TensorInfo& scales = module.tensor("scales", {groups, channels});
  require(inputs % groups == 0, "{} cannot have {} equal groups of its {} inputs", module.place(),
          groups, inputs);

  const auto load = [=]() -> IntegerContents {
    const std::vector<uint32_t> zero_columns = transposed(module.read<uint32_t>(zeros), words);
    std::vector<uint8_t> zero_points(channels * groups);
    for (int64_t channel = 0; channel < channels; ++channel) {
      extract_channel(zero_columns, channel,
                      std::span(zero_points).subspan(channel * groups, groups));
    }
    return {transposed(module.floats(scales), channels), std::move(zero_points),
            std::bind_front(extract_channel, transposed(module.read<uint32_t>(weights), words))};
  };
  return {channels,     groups, consecutive_groups(inputs, inputs / groups), awq_bits, false,
          scales.dtype, load};
}

}  // namespace

MatrixFinder awq_matrices(const Config& config) {
  if (config.integer("bits", awq_bits) != awq_bits) config.refuse("bits");
  if (config.text("backend", "") == "llm-awq") config.refuse("backend");
  const std::string packing_key = config.has("version") ? "version" : "format";
  const std::string packing = config.text(packing_key, "gemm");
  if (packing != "gemm" && packing != "GEMM") config.refuse(packing_key);
  return [](const Module& module) {
    return module.has("qweight") ? std::optional(matrix_of(module)) : std::nullopt;
  };
}

}  // namespace thinbit
