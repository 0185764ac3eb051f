// Gemma 3's text model: a norm before and after each block, and mostly sliding windows, which have
// rotary frequencies of their own.
#include <cmath>

#include "frontends/models/architectures.h"

namespace thinbit {

void build_gemma3(ModelBuilder& model) {
  const Config& config = model.config;
  for (const char* key : {"attn_logit_softcapping", "final_logit_softcapping"}) {
    if (config.has(key)) config.refuse(key);
  }
  if (config.flag("use_bidirectional_attention", false))
    config.refuse("use_bidirectional_attention");
  model.norm_spec = {static_cast<float>(config.positive("rms_norm_eps", 1e-6)), 1};

  AttentionSpec global = model.attention_spec(256);
  global.scale = static_cast<float>(1 / std::sqrt(config.positive("query_pre_attn_scalar", 256)));
  global.input_bias = global.output_bias = config.flag("attention_bias", false);
  global.head_norm_suffix = "_norm";
  AttentionSpec local = global;
  global.rope_table = model.rope_table({1e6}, global.head_width);
  local.rope_table =
      model.rope_table({1e4, "sliding_attention", "rope_local_base_freq", false}, local.head_width);
  local.window = config.size("sliding_window", 4096);

  const int64_t period = config.size("sliding_window_pattern", 6);
  const auto types = model.layer_types({"full_attention", "sliding_attention"}, [&](int64_t layer) {
    return (layer + 1) % period == 0 ? "full_attention" : "sliding_attention";
  });
  const GatedMlpSpec mlp{config.size("intermediate_size"),
                         model.activation("hidden_activation", "gelu_pytorch_tanh")};

  Node* x =
      model.scale(model.embed(), "embedding scale", static_cast<float>(std::sqrt(model.width)));
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    const std::string name = model.enter_layer(layer);
    Node* y = model.attention(model.norm(x, name + "input_layernorm"), name + "self_attn.",
                              types[layer] == "full_attention" ? global : local);
    x = model.add(model.norm(y, name + "post_attention_layernorm"), x);
    y = model.gated_mlp(model.norm(x, name + "pre_feedforward_layernorm"), name + "mlp.", mlp);
    x = model.add(model.norm(y, name + "post_feedforward_layernorm"), x);
  }
  model.finish(x, "model.norm", true);
}

}  // namespace thinbit
