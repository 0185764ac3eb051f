// A random LFM2 or Qwen2 checkpoint, compiled in memory. Between them they have every op.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/machine.h"
#include "formats/safetensors.h"
#include "frontends/language_model.h"
#include "generate/decoder.h"
#include "passes/passes.h"
#include "quantize/plan.h"
#include "support/random.h"
#include "support/scratch.h"
#include "support/weights.h"
#include "text/small_tokenizer.h"

namespace thinbit {

inline void write_small_checkpoint(const Scratch& folder, const std::string& type) {
  constexpr int64_t width = 24;
  constexpr int64_t hidden = 40;
  const bool is_lfm2 = type == "lfm2";
  const nlohmann::json config = {
      {"model_type", type},
      {"vocab_size", small_tokenizer::count},
      {"hidden_size", width},
      {"intermediate_size", hidden},
      {"block_auto_adjust_ff_dim", false},
      {"num_hidden_layers", 2},
      {"num_attention_heads", 2},
      {"num_key_value_heads", 1},
      {"use_sliding_window", true},
      {"sliding_window", 20},
      {"layer_types", {is_lfm2 ? "conv" : "sliding_attention", "full_attention"}}};
  folder.write("config.json", config.dump());

  // The tensors of both architectures: each reads its own.
  std::vector<TensorInfo> tensors;
  const auto add = [&](const std::string& prefix, std::initializer_list<const char*> names,
                       const Shape& shape, const char* suffix = ".weight") {
    for (const char* name : names) tensors.push_back({prefix + name + suffix, DType::f32, shape});
  };
  add("", {"model.embed_tokens", "lm_head"}, {small_tokenizer::count, width});
  add("model.", {"norm", "embedding_norm"}, {width});
  for (const std::string layer : {"model.layers.0.", "model.layers.1."}) {
    add(layer, {"input_layernorm", "post_attention_layernorm", "operator_norm", "ffn_norm"},
        {width});
    add(layer + "mlp.", {"gate_proj", "up_proj"}, {hidden, width});
    add(layer + "feed_forward.", {"w1", "w3"}, {hidden, width});
    add(layer, {"mlp.down_proj", "feed_forward.w2"}, {width, hidden});
    add(layer + "conv.", {"in_proj"}, {3 * width, width});
    add(layer + "conv.", {"conv"}, {width, 1, 3});
    add(layer + "conv.", {"out_proj"}, {width, width});
    const std::string attention = layer + "self_attn.";
    add(attention, {"q_proj", "o_proj", "out_proj"}, {width, width});
    add(attention, {"k_proj", "v_proj"}, {width / 2, width});
    add(attention, {"q_proj"}, {width}, ".bias");
    add(attention, {"k_proj", "v_proj"}, {width / 2}, ".bias");
    add(attention, {"q_layernorm", "k_layernorm"}, {width / 2});
  }
  SafetensorsWriter writer(folder / "model.safetensors", tensors);
  for (uint32_t i = 0; i < tensors.size(); ++i) {
    const Shape& shape = tensors[i].shape;
    const auto values = normal_values(element_count(shape), i, shape.size() == 2 ? 0.2F : 1);
    writer.write(i, 0, std::as_bytes(std::span(values)));
  }
  writer.commit();
}

struct SmallModel {
  explicit SmallModel(const std::string& type, std::string_view precision = "int8",
                      bool is_fused = true)
      : SmallModel(type, {.precision = Precision::named(precision)}, is_fused) {}

  SmallModel(const std::string& type, const PlanRequest& request, bool is_fused = true) {
    write_small_checkpoint(folder, type);
    model = import_language_model(open_checkpoint(folder.path()));
    Plan plan(model);
    plan.amend(request);
    plan.apply(model.graph);
    if (is_fused) fuse(model.graph);
    is_fused ? lower(model.graph) : pack_inputs(model.graph);
    weights.emplace(model.graph, machine.pool);
    decoder = std::make_unique<Decoder>(
        Target{model.graph, weights->table, machine.kernels, machine.pool},
        DecoderLimits{model.vocabulary, 1000, {50, 50}});
  }

  // The logits of the last `outputs` tokens.
  std::vector<float> read(Stream& stream, std::span<const Token> tokens, int64_t outputs = 1,
                          Phase phase = prompt_phase) {
    std::vector<float> all;
    decoder->run_in_chunks({&stream, tokens, outputs, phase}, [&](std::span<const float> logits) {
      all.insert(all.end(), logits.begin(), logits.end());
    });
    return all;
  }
  std::vector<float> read_afresh(std::span<const Token> tokens, int64_t outputs = 1) {
    Stream stream = decoder->new_stream();
    return read(stream, tokens, outputs);
  }

  Scratch folder;
  Machine machine{{.threads = 3, .isa = ""}};
  LanguageModel model;
  std::optional<PackedWeights> weights;
  std::unique_ptr<Decoder> decoder;
};

inline std::vector<Token> some_tokens(int64_t count, int seed) {
  std::vector<Token> tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = (i * i + seed * 31) % small_tokenizer::count;
  return tokens;
}

}  // namespace thinbit
