// LFM2: most layers mix tokens with a short gated convolution, and the rest with attention.
#include <algorithm>

#include "base/sizes.h"
#include "frontends/models/architectures.h"
#include "ops/causal_conv.h"
#include "ops/indexing.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

int64_t mlp_width(const Config& config) {
  int64_t width = config.size("block_ff_dim", config.size("intermediate_size", 12288));
  if (!config.flag("block_auto_adjust_ff_dim", true)) return width;
  width = 2 * width / 3;
  if (config.is_null("block_ffn_dim_multiplier")) return width;
  const double scaled = config.positive("block_ffn_dim_multiplier", 1) * static_cast<double>(width);
  return round_up(static_cast<int64_t>(std::clamp<double>(scaled, 1, max_config_size)),
                  config.size("block_multiple_of", 256));
}

Node* short_convolution(ModelBuilder& model, Node* x, const std::string& name) {
  const int64_t width = model.width;
  const int64_t taps = model.config.size("conv_L_cache", 3);
  if (taps < 2 || taps > block_tokens) model.config.refuse("conv_L_cache");
  const bool bias = model.config.flag("conv_bias", false);
  Graph& graph = model.graph;

  Node* projected = model.mixer_input(x, name + "in_proj", 3 * width, bias);
  const auto third = [&](int64_t index) {
    return graph.make<Slice>({projected}, index * width, width);
  };
  Node* weights = model.row(name + "conv.weight", {width, 1, taps}, [=](std::span<float> values) {
    const std::vector<float> by_column(values.begin(), values.end());
    for (int64_t i = 0; i < width * taps; ++i) values[i % taps * width + i / taps] = by_column[i];
  });
  Node* state = graph.make<State>({}, name + "history",
                                  Type{Element::state, {Symbol::none, taps - 1}, width});
  Node* y = graph.make<CausalConv>({model.multiply(third(0), third(2)), weights, state});
  if (bias) y = model.add(y, model.row(name + "conv.bias", {width}));
  return model.linear(model.multiply(y, third(1)), name + "out_proj", width, bias);
}

}  // namespace

void build_lfm2(ModelBuilder& model) {
  const Config& config = model.config;
  model.norm_spec = {static_cast<float>(config.positive("norm_eps", 1e-5))};
  AttentionSpec attention = model.attention_spec();
  attention.rope_table = model.rope_table({config.positive("theta", 1e6)}, attention.head_width);
  attention.head_norm_suffix = "_layernorm";
  attention.output_name = "out_proj";

  const std::vector<int64_t> attending = config.integers("full_attn_idxs");
  const auto types = model.layer_types({"full_attention", "conv"}, [&](int64_t layer) {
    const bool attends = !config.has("full_attn_idxs") || std::ranges::contains(attending, layer);
    return attends ? "full_attention" : "conv";
  });
  const GatedMlpSpec mlp{mlp_width(config), Activation::silu, false, "w1", "w3", "w2"};

  Node* x = model.embed();
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    const bool is_conv = types[layer] == "conv";
    const std::string name = model.enter_layer(layer, is_conv ? Part::conv : Part::post);
    Node* y = model.norm(x, name + "operator_norm");
    x = model.add(x, is_conv ? short_convolution(model, y, name + "conv.")
                             : model.attention(y, name + "self_attn.", attention));
    x = model.add(x,
                  model.gated_mlp(model.norm(x, name + "ffn_norm"), name + "feed_forward.", mlp));
  }
  model.finish(x, "model.embedding_norm", true);
}

}  // namespace thinbit
