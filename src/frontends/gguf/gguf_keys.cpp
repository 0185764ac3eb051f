#include "frontends/gguf/gguf_keys.h"

#include <algorithm>

#include "base/error.h"
#include "formats/gguf_rows.h"

namespace thinbit {
namespace {

Config settings_of(const GgufHeader& metadata) {
  Json settings = Json::object();
  for (const std::string_view key : metadata.keys()) {
    if (!key.starts_with("tokenizer.")) settings[key] = metadata.json(key);
  }
  return Config::from_json(std::move(settings), metadata.path().string());
}

// Some sizes are listed for each layer, with 0 for a layer that lacks the part.
int64_t size_in_layers(const GgufKeys& from, const char* name,
                       std::optional<int64_t> fallback = {}) {
  const std::string key = from.key(name);
  const std::vector<int64_t> sizes = from.keys.integers(key);
  if (sizes.size() <= 1) return from.keys.size(key, fallback);
  const int64_t size = std::ranges::max(sizes);
  const auto differs = [&](int64_t other) { return other != size && other != 0; };
  if (size < 1 || size > max_config_size || std::ranges::any_of(sizes, differs)) {
    from.keys.refuse(key);
  }
  return size;
}

void refuse_unknown_maths(const GgufKeys& from) {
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

Json rope_scaling(const GgufKeys& from) {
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

}  // namespace

GgufKeys::GgufKeys(const Gguf& file) : gguf(file), keys(settings_of(file.metadata())) {
  const std::string kind = keys.text("general.type", "model");
  require(kind == "model", "{} is not a language model: its general.type is '{:.80}'",
          keys.source(), kind);
  architecture = keys.text("general.architecture");
}

void GgufKeys::refuse_unless(const char* name, double neutral) const {
  if (keys.number(key(name), neutral) != neutral) keys.refuse(key(name));
}

Json common_config(const GgufKeys& from) {
  refuse_unknown_maths(from);
  const Config& keys = from.keys;
  const auto& tensors = from.gguf.tensors();
  const auto table = tensors.find("token_embd.weight");
  require(table != tensors.end() && table->second.shape.size() == 2,
          "{} has no matrix token_embd.weight", keys.source());
  const int64_t width = keys.size(from.key("embedding_length"));
  const int64_t heads = size_in_layers(from, "attention.head_count");
  const int64_t head_width = keys.size(from.key("attention.key_length"), width / heads);
  from.refuse_unless("attention.value_length", static_cast<double>(head_width));
  from.refuse_unless("rope.dimension_count", static_cast<double>(head_width));

  Json config = {
      {"model_type", from.architecture},
      {"vocab_size", table->second.shape[0]},
      {"hidden_size", width},
      {"intermediate_size", size_in_layers(from, "feed_forward_length")},
      {"num_hidden_layers", keys.size(from.key("block_count"))},
      {"num_attention_heads", heads},
      {"num_key_value_heads", size_in_layers(from, "attention.head_count_kv", heads)},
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

}  // namespace thinbit
