#include "frontends/gguf/gguf_config.h"

#include <array>

#include "base/error.h"
#include "frontends/gguf/gguf_keys.h"

namespace thinbit {
namespace {

// 0 if there is none.
int64_t window_of(const GgufKeys& from) {
  const std::string key = from.key("attention.sliding_window");
  return from.keys.integer(key, 0) == 0 ? 0 : from.keys.size(key);
}

void finish_llama(const GgufKeys& from, Json& config) {
  if (window_of(from) == 0) return;
  config["model_type"] = "mistral";
  config["sliding_window"] = window_of(from);
}

void finish_qwen(const GgufKeys& from, Json& /*config*/) {
  from.refuse_unless("attention.sliding_window", 0);
}

void finish_gemma3(const GgufKeys& from, Json& config) {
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

void finish_lfm2(const GgufKeys& from, Json& config) {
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

// llama.cpp's name stands for the first models, with SiLU, and bitnet.cpp's two for the later.
void finish_bitnet(const GgufKeys& from, Json& config) {
  from.refuse_unless("attention.sliding_window", 0);
  config["model_type"] = "bitnet";
  config["hidden_act"] = from.architecture == "bitnet" ? "silu" : "relu2";
  config.emplace("rope_theta", 1e4);
}

struct Architecture {
  std::string_view name;
  void (*finish)(const GgufKeys& from, Json& config);
};

constexpr std::array<Architecture, 8> architectures = {{
    {"bitnet", finish_bitnet},
    {"bitnet-25", finish_bitnet},
    {"bitnet-b1.58", finish_bitnet},
    {"gemma3", finish_gemma3},
    {"lfm2", finish_lfm2},
    {"llama", finish_llama},
    {"qwen2", finish_qwen},
    {"qwen3", finish_qwen},
}};

const Architecture& architecture_of(const GgufKeys& from) {
  std::string known;
  for (const Architecture& architecture : architectures) {
    if (architecture.name == from.architecture) return architecture;
    known += (known.empty() ? "" : ", ") + std::string(architecture.name);
  }
  fail("{}: unknown architecture '{:.80}'; from GGUF, thinbit runs {}", from.keys.source(),
       from.architecture, known);
}

}  // namespace

Config gguf_config(const Gguf& gguf) {
  const GgufKeys from(gguf);
  const Architecture& architecture = architecture_of(from);
  Json config = common_config(from);
  architecture.finish(from, config);
  return Config::from_json(std::move(config), "the metadata of " + from.keys.source());
}

}  // namespace thinbit
