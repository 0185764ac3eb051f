// GPTQ, as AutoGPTQ and GPTQModel write it.
//
//   qweight  i32 [words for the inputs, channels]  each column is packed
//   qzeros   i32 [groups, words for the channels]  each row is packed
//   scales       [groups, channels]
//   g_idx    i32 [inputs]                          each input's group; old checkpoints lack it
#include <algorithm>

#include "frontends/quantized/methods.h"

namespace thinbit {
namespace {

struct Settings {
  int64_t group_size;
  bool is_symmetric;
  bool reorders;
  bool zeros_are_less_one;
};

// GPTQModel subtracts the ones from whole words, where a zero point of 0 borrows from the next. It
// makes an exception of 3 bits, which straddle words.
std::vector<uint8_t> read_zero_points(std::vector<uint32_t> words, int bits, int64_t channels,
                                      bool less_one) {
  const uint32_t largest = (1 << bits) - 1;
  if (less_one && bits != 3) {
    for (uint32_t& word : words) word += UINT32_MAX / largest;
  }
  std::vector<uint8_t> zeros = unpack_rows(words, bits, channels);
  if (less_one && bits == 3) {
    for (uint8_t& zero : zeros) zero = (zero + 1) & largest;
  }
  return transposed(zeros, channels);
}

std::vector<int32_t> groups_of_inputs(const Module& module, const Settings& settings, int bits) {
  if (module.has("g_idx") || settings.reorders) {
    const int64_t inputs = element_count(module.tensor("g_idx").shape);
    return module.read<int32_t>(module.tensor("g_idx", {inputs}, DType::i32));
  }
  return consecutive_groups(module.matrix_shape("qweight")[0] * 32 / bits, settings.group_size);
}

IntegerMatrix matrix_of(const Module& module, const Settings& settings) {
  // `dynamic` can give each module its own bits and group size, which the shapes show too.
  const int64_t groups = module.matrix_shape("scales")[0];
  const int64_t channels = module.matrix_shape("qweight")[1];
  const auto bits = static_cast<int>(module.matrix_shape("qzeros")[1] * 32 / channels);
  require(bits == 2 || bits == 3 || bits == 4 || bits == 8,
          "{} has {} bits by the shape of its qzeros, but thinbit reads GPTQ of 2, 3, 4 or 8",
          module.place(), bits);
  const TensorInfo& scales = module.tensor("scales", {groups, channels});
  const TensorInfo& zeros =
      module.tensor("qzeros", {groups, packed_words(channels, bits)}, DType::i32);
  std::vector<int32_t> group_of_input = groups_of_inputs(module, settings, bits);
  const int64_t words = packed_words(std::ssize(group_of_input), bits);
  const TensorInfo& weights = module.tensor("qweight", {words, channels}, DType::i32);

  const auto load = [=]() -> IntegerContents {
    return {
        transposed(module.floats(scales), channels),
        read_zero_points(module.read<uint32_t>(zeros), bits, channels, settings.zeros_are_less_one),
        [=, columns = transposed(module.read<uint32_t>(weights), channels)](
            int64_t channel, std::span<uint8_t> codes) {
          unpack_codes(std::span(columns).subspan(channel * words, words), bits, codes);
        }};
  };
  return {channels,     groups, std::move(group_of_input), bits, settings.is_symmetric,
          scales.dtype, load};
}

}  // namespace

MatrixFinder gptq_matrices(const Config& config) {
  const std::string format_key = config.has("checkpoint_format") ? "checkpoint_format" : "format";
  const std::string format = config.text(format_key, "gptq");
  if (format != "gptq" && format != "gptq_v2") config.refuse(format_key);
  if (config.text("pack_dtype", "int32") != "int32") config.refuse("pack_dtype");
  if (config.flag("is_marlin_format", false)) config.refuse("is_marlin_format");

  const Config overrides = config.object("dynamic");
  const auto stays_symmetric = [&](const std::string& pattern) {
    return pattern.starts_with("-:") || overrides.object(pattern).flag("sym", true);
  };
  const Settings settings{
      config.integer("group_size", 128) == -1 ? max_config_size : config.size("group_size", 128),
      config.flag("sym", true) && std::ranges::all_of(overrides.keys(), stays_symmetric),
      config.flag("desc_act", false), format == "gptq"};
  return [settings](const Module& module) {
    return module.has("qweight") ? std::optional(matrix_of(module, settings)) : std::nullopt;
  };
}

}  // namespace thinbit
