// Llama, and the architectures that differ from it only in their biases, head norms and windows.
#include "frontends/models/architectures.h"

namespace thinbit {
namespace {

constexpr int64_t default_window = 4096;

// 0 if the key is null.
int64_t window_of(const Config& config) {
  return config.is_null("sliding_window") ? 0 : config.size("sliding_window", default_window);
}

// `types` says which layers use `attention.window`.
void build_layers(ModelBuilder& model, AttentionSpec attention, bool mlp_bias,
                  const std::vector<std::string>& types) {
  model.norm_spec = {static_cast<float>(model.config.positive("rms_norm_eps", 1e-6))};
  attention.rope_table = model.rope_table({}, attention.head_width);
  const int64_t window = attention.window;
  const GatedMlpSpec mlp{model.config.size("intermediate_size"),
                         model.activation("hidden_act", "silu"), mlp_bias};
  Node* x = model.embed();
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    const std::string name = model.enter_layer(layer);
    attention.window = types[layer] == "sliding_attention" ? window : 0;
    x = model.add(x, model.attention(model.norm(x, name + "input_layernorm"), name + "self_attn.",
                                     attention));
    x = model.add(
        x, model.gated_mlp(model.norm(x, name + "post_attention_layernorm"), name + "mlp.", mlp));
  }
  model.finish(x, "model.norm", false);
}

void build_qwen(ModelBuilder& model, AttentionSpec attention) {
  const Config& config = model.config;
  if (config.has("dual_chunk_attention_config")) config.refuse("dual_chunk_attention_config");
  if (config.flag("use_sliding_window", false)) attention.window = window_of(config);
  const int64_t first_sliding = config.integer("max_window_layers", 28);
  build_layers(model, attention, false,
               model.layer_types({"full_attention", "sliding_attention"}, [&](int64_t layer) {
                 return layer < first_sliding ? "full_attention" : "sliding_attention";
               }));
}

}  // namespace

void build_llama(ModelBuilder& model) {
  AttentionSpec attention = model.attention_spec();
  attention.input_bias = model.config.flag("attention_bias", false);
  attention.output_bias = model.config.flag("attention_out_bias", attention.input_bias);
  build_layers(model, attention, model.config.flag("mlp_bias", false),
               model.layer_types({"full_attention"}, [](int64_t) { return "full_attention"; }));
}

void build_mistral(ModelBuilder& model) {
  AttentionSpec attention = model.attention_spec();
  attention.window = window_of(model.config);
  build_layers(model, attention, false,
               model.layer_types({"full_attention", "sliding_attention"},
                                 [](int64_t) { return "sliding_attention"; }));
}

void build_qwen2(ModelBuilder& model) {
  AttentionSpec attention = model.attention_spec();
  attention.input_bias = true;
  build_qwen(model, attention);
}

void build_qwen3(ModelBuilder& model) {
  AttentionSpec attention = model.attention_spec(128);
  attention.input_bias = attention.output_bias = model.config.flag("attention_bias", false);
  attention.head_norm_suffix = "_norm";
  build_qwen(model, attention);
}

}  // namespace thinbit
