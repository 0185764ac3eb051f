#include "frontends/gguf/gguf_config.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json.h"
#include "formats/gguf_rows.h"

namespace thinbit {
namespace {

struct Translation {
  // An architecture's keys start with its name.
  std::string key(const char* name) const { return architecture + "." + name; }
  bool has_tensor(const std::string& name) const { return gguf.tensors().contains(name); }

  // Some sizes are listed for each layer, with 0 for a layer that lacks the part.
  int64_t size_in_layers(const char* name, std::optional<int64_t> fallback = {}) const {
    const std::vector<int64_t> sizes = keys.integers(key(name));
    if (sizes.size() <= 1) return keys.size(key(name), fallback);
    const int64_t size = std::ranges::max(sizes);
    const auto differs = [&](int64_t other) { return other != size && other != 0; };
    if (size < 1 || size > max_config_size || std::ranges::any_of(sizes, differs)) {
      keys.refuse(key(name));
    }
    return size;
  }

  void refuse_unless(const char* name, double neutral) const {
    if (keys.number(key(name), neutral) != neutral) keys.refuse(key(name));
  }

  const Gguf& gguf;
  const Config keys;
  const std::string architecture;
};

void refuse_unknown_maths(const Translation& from) {
  for (const char* name :
       {"expert_count", "attention.clamp_kqv", "attention.max_alibi_bias", "attention.scale",
        "attn_logit_softcapping", "final_logit_softcapping", "rope.scaling.yarn_log_multiplier"}) {
    from.refuse_unless(name, 0);
  }
  from.refuse_unless("rope.scaling.attn_factor", 1);
  from.refuse_unless("rope.scaling.yarn_ext_factor", 1);
  if (!from.keys.flag(from.key("attention.causal"), true)) {
    from.keys.refuse(from.key("attention.causal"));
  }
  for (const std::string& key :
       {from.key("attention.rope_pattern"), from.key("rope.dimension_sections"),
        from.key("hidden_activation"), std::string("prism.hadamard.version")}) {
    if (from.keys.has(key)) from.keys.refuse(key);
  }
}

Json rope_scaling(const Translation& from) {
  const auto key = [&](const char* name) { return from.key("rope.scaling.") + name; };
  const Config& keys = from.keys;
  const std::string type = keys.text(key("type"), "linear");
  if (type != "none" && type != "linear" && type != "yarn") keys.refuse(key("type"));
  const std::string factor =
      keys.has(key("factor")) ? key("factor") : from.key("rope.scale_linear");
  if (type == "none" || keys.number(factor, 0) == 0) return Json::object();

  Json scaling = {{"rope_type", type}, {"factor", keys.positive(factor)}};
  if (type != "yarn") return scaling;
  scaling["original_max_position_embeddings"] =
      keys.size(key("original_context_length"), keys.size(from.key("context_length")));
  scaling["truncate"] = keys.flag(key("yarn_truncate"), true);
  for (const auto& [ours, theirs] : {std::pair{"attention_factor", "yarn_attn_factor"},
                                     {"beta_fast", "yarn_beta_fast"},
                                     {"beta_slow", "yarn_beta_slow"}}) {
    if (keys.has(key(theirs))) scaling[ours] = keys.positive(key(theirs));
  }
  return scaling;
}

// Llama 3's scaling is stored as its result, from which its parameters cannot be recovered.
Json frequency_divisors(const GgufTensor& tensor, int64_t head_width) {
  const std::string file = tensor.file->path();
  require(tensor.shape == Shape{head_width / 2}, "{}: {} has the shape {}, but heads have {} pairs",
          file, tensor.name, format_shape(tensor.shape), head_width / 2);
  WeightRow row;
  stored_tensor(tensor).read_row(0, row);
  const std::span<float> divisors = row.to_floats();
  require(std::ranges::all_of(divisors, [](float divisor) { return divisor > 0; }),
          "{}: every value of {} must be above 0", file, tensor.name);
  return std::vector<float>(divisors.begin(), divisors.end());
}

Json common_config(const Translation& from) {
  const Config& keys = from.keys;
  const auto& tensors = from.gguf.tensors();
  const auto table = tensors.find("token_embd.weight");
  require(table != tensors.end() && table->second.shape.size() == 2,
          "{} has no matrix token_embd.weight", keys.source());
  const int64_t width = keys.size(from.key("embedding_length"));
  const int64_t heads = from.size_in_layers("attention.head_count");
  const int64_t head_width = keys.size(from.key("attention.key_length"), width / heads);
  from.refuse_unless("attention.value_length", static_cast<double>(head_width));
  from.refuse_unless("rope.dimension_count", static_cast<double>(head_width));

  Json config = {
      {"model_type", from.architecture},
      {"vocab_size", table->second.shape[0]},
      {"hidden_size", width},
      {"intermediate_size", from.size_in_layers("feed_forward_length")},
      {"num_hidden_layers", keys.size(from.key("block_count"))},
      {"num_attention_heads", heads},
      {"num_key_value_heads", from.size_in_layers("attention.head_count_kv", heads)},
      {"head_dim", head_width},
      {"max_position_embeddings", keys.size(from.key("context_length"))},
      {"rms_norm_eps", keys.positive(from.key("attention.layer_norm_rms_epsilon"))},
      {"rope_scaling", rope_scaling(from)},
      {"attention_bias", from.has_tensor("blk.0.attn_q.bias")},
      {"attention_out_bias", from.has_tensor("blk.0.attn_output.bias")},
      {"mlp_bias", from.has_tensor("blk.0.ffn_up.bias")},
      {"tie_word_embeddings", !from.has_tensor("output.weight")},
  };
  const std::string base = from.key("rope.freq_base");
  if (keys.has(base)) config["rope_theta"] = keys.positive(base);
  if (const auto found = tensors.find(rope_divisors_name); found != tensors.end()) {
    config["rope_scaling"]["frequency_divisors"] = frequency_divisors(found->second, head_width);
  }
  return config;
}

// 0 if there is none.
int64_t window_of(const Translation& from) {
  const std::string key = from.key("attention.sliding_window");
  return from.keys.integer(key, 0) == 0 ? 0 : from.keys.size(key);
}

void finish_llama(const Translation& from, Json& config) {
  if (window_of(from) == 0) return;
  config["model_type"] = "mistral";
  config["sliding_window"] = window_of(from);
}

void finish_qwen(const Translation& from, Json& /*config*/) {
  from.refuse_unless("attention.sliding_window", 0);
}

void finish_gemma3(const Translation& from, Json& config) {
  config["model_type"] = "gemma3_text";
  // No key has the attention's scale. Only the 27B model's is not that of its heads' width.
  constexpr int layers_of_27b = 62;
  config["query_pre_attn_scalar"] =
      config["num_hidden_layers"] == layers_of_27b
          ? config["hidden_size"].get<int64_t>() / config["num_attention_heads"].get<int64_t>()
          : config["head_dim"].get<int64_t>();
  config["sliding_window_pattern"] = 1;
  if (window_of(from) == 0) return;
  config["sliding_window"] = window_of(from);
  config["rope_local_base_freq"] = from.keys.positive(from.key("rope.freq_base_swa"), 1e4);
  const std::string pattern = from.key("attention.sliding_window_pattern");
  if (!from.gguf.metadata().json(pattern).is_array()) {
    config["sliding_window_pattern"] = from.keys.size(pattern, 6);
    return;
  }
  for (const bool slides : from.gguf.metadata().list<bool>(pattern)) {
    config["layer_types"].push_back(slides ? "sliding_attention" : "full_attention");
  }
}

void finish_lfm2(const Translation& from, Json& config) {
  from.refuse_unless("attention.sliding_window", 0);
  config["norm_eps"] = config["rms_norm_eps"];
  config["block_auto_adjust_ff_dim"] = false;
  config["conv_L_cache"] = from.keys.size(from.key("shortconv.l_cache"));
  const std::vector<int64_t> kv_heads = from.keys.integers(from.key("attention.head_count_kv"));
  if (kv_heads.size() <= 1) return;
  for (size_t layer = 0; layer < kv_heads.size(); ++layer) {
    config["layer_types"].push_back(kv_heads[layer] == 0 ? "conv" : "full_attention");
    if (from.has_tensor(fmt::format("blk.{}.shortconv.conv.bias", layer)))
      config["conv_bias"] = true;
  }
}

struct Architecture {
  std::string_view name;
  void (*finish)(const Translation& from, Json& config);
};

constexpr std::array<Architecture, 5> architectures = {{
    {"gemma3", finish_gemma3},
    {"lfm2", finish_lfm2},
    {"llama", finish_llama},
    {"qwen2", finish_qwen},
    {"qwen3", finish_qwen},
}};

Config settings_of(const GgufHeader& metadata) {
  Json settings = Json::object();
  for (const std::string_view key : metadata.keys()) {
    if (!key.starts_with("tokenizer.")) settings[key] = metadata.json(key);
  }
  return Config::from_json(std::move(settings), metadata.path().string());
}

}  // namespace

Config gguf_config(const Gguf& gguf) {
  const Config keys = settings_of(gguf.metadata());
  const std::string kind = keys.text("general.type", "model");
  require(kind == "model", "{} is not a language model: its general.type is '{:.80}'",
          keys.source(), kind);
  const Translation from{gguf, keys, keys.text("general.architecture")};
  std::string known;
  for (const Architecture& architecture : architectures) {
    known += (known.empty() ? "" : ", ") + std::string(architecture.name);
    if (architecture.name != from.architecture) continue;
    refuse_unknown_maths(from);
    Json config = common_config(from);
    architecture.finish(from, config);
    return Config::from_json(std::move(config), "the metadata of " + keys.source());
  }
  fail("{}: unknown architecture '{:.80}'; from GGUF, thinbit runs {}", keys.source(),
       from.architecture, known);
}

}  // namespace thinbit
