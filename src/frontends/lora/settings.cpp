#include "frontends/lora/settings.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "frontends/config.h"

namespace thinbit {
namespace {

using OrderedJson = nlohmann::ordered_json;

// Each is read here, or is only about training, or says what the tensors' names say too. PEFT's
// variants of LoRA each have a key of their own, so any other key that is set is refused.
constexpr auto known_keys = std::to_array<std::string_view>({"alpha_pattern",
                                                             "astra_config",
                                                             "auto_mapping",
                                                             "base_model_name_or_path",
                                                             "bias",
                                                             "corda_config",
                                                             "ensure_weight_tying",
                                                             "eva_config",
                                                             "exclude_modules",
                                                             "fan_in_fan_out",
                                                             "inference_mode",
                                                             "init_lora_weights",
                                                             "layers_pattern",
                                                             "layers_to_transform",
                                                             "loftq_config",
                                                             "lora_alpha",
                                                             "lora_bias",
                                                             "lora_dropout",
                                                             "lora_ga_config",
                                                             "megatron_core",
                                                             "modules_to_save",
                                                             "peft_type",
                                                             "peft_version",
                                                             "qalora_group_size",
                                                             "r",
                                                             "rank_pattern",
                                                             "revision",
                                                             "runtime_config",
                                                             "target_modules",
                                                             "task_type",
                                                             "use_dora",
                                                             "use_rslora"});

// The others, such as PiSSA, also change the base model before training.
constexpr std::array plain_initializations = {"eva", "gaussian", "mica", "nora", "orthogonal"};

void check_supported(const Config& config, const OrderedJson& json) {
  if (config.text("peft_type") != "LORA") config.refuse("peft_type");
  for (const auto& [key, value] : json.items()) {
    const bool is_set = !value.empty() && value != false;
    if (is_set && !std::ranges::contains(known_keys, key)) config.refuse(key);
  }
  const std::string key = "init_lora_weights";
  require(!config.has(key) || json[key].is_boolean() ||
              std::ranges::contains(plain_initializations, config.text(key)),
          "{}: {} = {} trains against a changed base model: save the adapter with "
          "path_initial_model_for_weight_conversion, or merge it with PEFT",
          config.source(), key, json.value(key, OrderedJson()).dump());
}

}  // namespace

LoraSettings::LoraSettings(const std::filesystem::path& path) {
  const Config config = Config::from_file(path);
  // The first pattern that matches wins, and a Config sorts its keys.
  const OrderedJson json = parse_ordered_json(read_file(path), config.source());
  check_supported(config, json);
  const auto by_module = [&](auto read, const std::string& key, const std::string& patterns_key) {
    ByModule result{static_cast<double>((config.*read)(key, 8)), {}};
    const Config patterns = config.object(patterns_key);
    if (!config.has(patterns_key)) return result;
    for (const auto& item : json[patterns_key].items()) {
      result.exceptions.emplace_back(
          NamePattern(fmt::format(R"((.*\.)?({})$)", item.key()), patterns.source()),
          (patterns.*read)(item.key(), std::nullopt));
    }
    return result;
  };
  rank_ = by_module(&Config::size, "r", "rank_pattern");
  alpha_ = by_module(&Config::number, "lora_alpha", "alpha_pattern");
  is_rank_stabilized_ = config.flag("use_rslora", false);
  is_dora_ = config.flag("use_dora", false);
}

double LoraSettings::ByModule::of(const std::string& module) const {
  for (const auto& [pattern, value] : exceptions) {
    if (pattern.matches(module)) return value;
  }
  return fallback;
}

int64_t LoraSettings::rank(const std::string& module) const {
  return static_cast<int64_t>(rank_.of(module));
}

float LoraSettings::gain(const std::string& module) const {
  const double rank = rank_.of(module);
  return static_cast<float>(alpha_.of(module) / (is_rank_stabilized_ ? std::sqrt(rank) : rank));
}

}  // namespace thinbit
