#include "frontends/gguf/tensor_names.h"

#include <array>

namespace thinbit {
namespace {

struct Part {
  std::string_view name;
  std::string_view gguf_name;
  std::string_view only_in = {};
};

// The first match counts.
constexpr auto parts = std::to_array<Part>({
    {"model.embed_tokens", "token_embd"},
    {"model.norm", "output_norm"},
    {"model.embedding_norm", "token_embd_norm"},
    {"lm_head", "output"},

    {"input_layernorm", "attn_norm"},
    {"operator_norm", "attn_norm"},
    {"post_attention_layernorm", "post_attention_norm", "gemma3_text"},
    {"post_attention_layernorm", "ffn_norm"},
    {"pre_feedforward_layernorm", "ffn_norm"},
    {"post_feedforward_layernorm", "post_ffw_norm"},
    {"ffn_norm", "ffn_norm"},
    {"self_attn.attn_sub_norm", "attn_sub_norm"},
    {"mlp.ffn_sub_norm", "ffn_sub_norm"},

    {"self_attn.q_proj", "attn_q"},
    {"self_attn.k_proj", "attn_k"},
    {"self_attn.v_proj", "attn_v"},
    {"self_attn.o_proj", "attn_output"},
    {"self_attn.out_proj", "attn_output"},
    {"self_attn.q_norm", "attn_q_norm"},
    {"self_attn.k_norm", "attn_k_norm"},
    {"self_attn.q_layernorm", "attn_q_norm"},
    {"self_attn.k_layernorm", "attn_k_norm"},

    {"conv.in_proj", "shortconv.in_proj"},
    {"conv.conv", "shortconv.conv"},
    {"conv.out_proj", "shortconv.out_proj"},

    {"mlp.gate_proj", "ffn_gate"},
    {"mlp.up_proj", "ffn_up"},
    {"mlp.down_proj", "ffn_down"},
    {"feed_forward.w1", "ffn_gate"},
    {"feed_forward.w3", "ffn_up"},
    {"feed_forward.w2", "ffn_down"},
});

}  // namespace

std::string gguf_tensor_name(const std::string& name, std::string_view model_type) {
  constexpr std::string_view layers = "model.layers.";
  std::string_view rest = name;
  std::string layer;
  if (rest.starts_with(layers)) {
    rest.remove_prefix(layers.size());
    const std::string_view number_and_dot = rest.substr(0, rest.find('.') + 1);
    layer = "blk." + std::string(number_and_dot);
    rest.remove_prefix(number_and_dot.size());
  }
  const std::string_view stem = rest.substr(0, rest.rfind('.'));
  for (const Part& part : parts) {
    if (part.name == stem && (part.only_in.empty() || part.only_in == model_type)) {
      return layer.append(part.gguf_name).append(rest.substr(stem.size()));
    }
  }
  return name;
}

}  // namespace thinbit
