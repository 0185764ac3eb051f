// BitNet b1.58: Llama with a norm before each output projection. That its weights are ternary is
// up to its files.
#include "frontends/models/architectures.h"

namespace thinbit {

void build_bitnet(ModelBuilder& model) {
  const Config& config = model.config;
  model.norm_spec = {static_cast<float>(config.positive("rms_norm_eps", 1e-5))};
  AttentionSpec attention = model.attention_spec();
  attention.input_bias = attention.output_bias = config.flag("attention_bias", false);
  attention.output_norm_name = "attn_sub_norm";
  attention.rope_table = model.rope_table({5e5}, attention.head_width);
  GatedMlpSpec mlp{config.size("intermediate_size"), model.activation("hidden_act", "relu2")};
  mlp.down_norm_name = "ffn_sub_norm";

  Node* x = model.embed();
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    const std::string name = model.enter_layer(layer);
    x = model.add(x, model.attention(model.norm(x, name + "input_layernorm"), name + "self_attn.",
                                     attention));
    x = model.add(
        x, model.gated_mlp(model.norm(x, name + "post_attention_layernorm"), name + "mlp.", mlp));
  }
  model.finish(x, "model.norm", false);
}

}  // namespace thinbit
