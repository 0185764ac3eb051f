#include "frontends/quantized/compressed_schemes.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace thinbit {
namespace {

void check_format(const Config& config) {
  constexpr std::array known = {"pack-quantized", "int-quantized", "naive-quantized",
                                "mixed-precision", "dense"};
  if (!std::ranges::contains(known, config.text("format", "dense"))) config.refuse("format");
}

IntegerScheme scheme_of(const Config& weights) {
  if (weights.text("type", "int") != "int") weights.refuse("type");
  if (weights.flag("dynamic", false)) weights.refuse("dynamic");
  const int64_t bits = weights.size("num_bits", 8);
  if (bits > 8) weights.refuse("num_bits");
  const char* implied = !weights.has("group_size")            ? "tensor"
                        : weights.integer("group_size") == -1 ? "channel"
                                                              : "group";
  const std::string strategy = weights.text("strategy", implied);
  if (strategy != "tensor" && strategy != "channel" && strategy != "group") {
    weights.refuse("strategy");
  }
  return {static_cast<int>(bits), weights.flag("symmetric", true),
          strategy == "group" ? weights.size("group_size") : max_config_size, strategy == "tensor"};
}

}  // namespace

CompressedSchemes::CompressedSchemes(const Config& config) : source_(config.source()) {
  check_format(config);
  // Sparsity that is stored densely is only zeros among the weights.
  const Config sparsity = config.object("sparsity_config");
  if (sparsity.text("format", "dense") != "dense") sparsity.refuse("format");
  if (!config.object("transform_config").keys().empty()) config.refuse("transform_config");

  const Config groups = config.object("config_groups");
  for (const std::string& name : groups.keys()) {
    const Config group = groups.object(name);
    check_format(group);
    if (!group.has("weights")) continue;
    const IntegerScheme scheme = scheme_of(group.object("weights"));
    for (const std::string& target : group.texts("targets")) by_target_[target] = scheme;
  }
  for (const auto& [target, scheme] : by_target_) {
    if (!target.starts_with("re:")) continue;
    by_pattern_.emplace_back(NamePattern(target.substr(3), source_), scheme);
  }
}

// The module's name comes first, then the patterns in sorted order, and then its class.
const IntegerScheme& CompressedSchemes::of(const std::string& module) const {
  if (by_target_.contains(module)) return by_target_.at(module);
  for (const auto& [pattern, scheme] : by_pattern_) {
    if (pattern.matches(module)) return scheme;
  }
  const char* module_class = module.ends_with("embed_tokens") ? "Embedding" : "Linear";
  require(by_target_.contains(module_class), "{}: {} is quantized, but no config group targets it",
          source_, module);
  return by_target_.at(module_class);
}

}  // namespace thinbit
