// BitNet's ternary weights, in the three forms that transformers loads.
//
//   packed    weight u8 [channels / 4, inputs], weight_scale [1]
//   unpacked  weight [channels, inputs] of -1, 0 and 1 as floats, weight_scale [1]
//   latent    weight [channels, inputs], which is rounded to its mean magnitude
//
// Bits 2i and 2i + 1 of packed row r are a weight of channel r + i x channels / 4, plus 1.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/name_pattern.h"
#include "frontends/on_demand.h"
#include "frontends/quantized/methods.h"
#include "frontends/scaled_tensor.h"
#include "frontends/ternary.h"

namespace thinbit {
namespace {

constexpr const char* skipped_key = "modules_to_not_convert";
constexpr const char* embedding_name = "model.embed_tokens";
constexpr const char* head_name = "lm_head";

StoredTensor packed_matrix(const Module& module) {
  const Shape& shape = module.matrix_shape("weight");
  const TensorInfo& info = module.tensor("weight", shape, DType::u8);
  const auto read_row = [module, &info, rows = shape[0], inputs = shape[1]](int64_t channel,
                                                                            WeightRow& row) {
    row.reset(ternary_by_channel, inputs);
    const std::span codes = std::span(row.codes).first(inputs);
    module.checkpoint->read_bytes(info, channel % rows * inputs, std::as_writable_bytes(codes));
    const auto shift = static_cast<int>(channel / rows * 2);
    for (uint8_t& code : codes) code = ternary_code((code >> shift & 3) - 1);
    if (std::ranges::max(codes) > ternary_code(1)) {
      fail("{}.weight holds a 2, which is not ternary: the file is damaged", module.place());
    }
  };
  return {{4 * shape[0], shape[1]}, ternary_by_channel, read_row};
}

// bitlinear divides a product by the scale. autobitlinear multiplies it, with its bias.
std::optional<StoredTensor> offline_tensor(bool multiplies, const Module& module,
                                           std::string_view part) {
  if (!module.has(part) || (part == "bias" && !multiplies)) return std::nullopt;
  const TensorInfo& info = module.tensor(part);
  const bool is_packed = part == "weight" && info.dtype == DType::u8;
  if (!is_packed && !module.has("weight_scale")) return std::nullopt;
  const float scale = module.floats(module.tensor("weight_scale", {1}))[0];
  return scaled(
      is_packed || !multiplies ? packed_matrix(module) : float_tensor(module.checkpoint, info),
      multiplies ? scale : 1 / scale);
}

float mean_magnitude(const StoredTensor& matrix) {
  double sum = 0;
  WeightRow row;
  for (int64_t index = 0; index < matrix.shape[0]; ++index) {
    matrix.read_row(index, row);
    sum = std::transform_reduce(row.values.begin(), row.values.end(), sum, std::plus(),
                                [](double value) { return std::abs(value); });
  }
  return static_cast<float>(sum / static_cast<double>(element_count(matrix.shape)));
}

StoredTensor latent_matrix(const Module& module) {
  const StoredTensor latent = float_tensor(module.checkpoint, module.tensor("weight"));
  const auto load = [latent]() -> RowReader {
    constexpr float least_mean = 1e-5F;
    return [read_floats = latent.read_row, mean = std::max(mean_magnitude(latent), least_mean)](
               int64_t channel, WeightRow& row) {
      read_floats(channel, row);
      make_ternary(row, mean / 2, mean);
    };
  };
  const Shape& shape = module.matrix_shape("weight");
  return {shape, ternary_by_channel, on_demand(shape[0], load)};
}

// A latent matrix looks like any other, so here the list of modules to skip decides.
TensorFinder online_tensors(const Config& config) {
  const std::vector<std::string> endings =
      config.has(skipped_key) ? config.texts(skipped_key) : std::vector<std::string>{head_name};
  std::vector<NamePattern> starts;
  for (const std::string& entry : endings) {
    starts.emplace_back(fmt::format(R"((?:{})(?:(?<=\.)|(?=\.|$)))", entry), config.source());
  }
  return [=](const Module& module, std::string_view part) -> std::optional<StoredTensor> {
    const std::string& name = module.name;
    if (part != "weight" || name == embedding_name ||
        std::ranges::any_of(endings, [&](const auto& ending) { return name.ends_with(ending); }) ||
        std::ranges::any_of(starts, [&](const auto& start) { return start.matches(name); })) {
      return std::nullopt;
    }
    require(name != head_name ||
                (module.has(part) && Module{module.checkpoint, embedding_name}.has(part)),
            "{}: {} lacks {}, but thinbit does not round a head that is tied to the embedding",
            config.source(), skipped_key, head_name);
    if (!module.has(part) || module.tensor(part).shape.size() != 2) return std::nullopt;
    return latent_matrix(module);
  };
}

}  // namespace

TensorFinder bitnet_tensors(const Config& config) {
  if (config.flag("use_rms_norm", false)) config.refuse("use_rms_norm");
  const std::string linear_class = config.text("linear_class", "bitlinear");
  if (linear_class != "bitlinear" && linear_class != "autobitlinear") config.refuse("linear_class");
  const std::string mode = config.text("quantization_mode", "offline");
  if (mode != "offline" && mode != "online") config.refuse("quantization_mode");
  // bitlinear is packed in either mode.
  if (linear_class == "autobitlinear" && mode == "online") return online_tensors(config);
  return std::bind_front(offline_tensor, linear_class == "autobitlinear");
}

}  // namespace thinbit
