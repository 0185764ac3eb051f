// GGUF: the container and its blocks, the model that its keys describe, and its tokenizer.
#include "engine/generation_defaults.h"
#include "formats/gguf.h"
#include "formats/gguf_rows.h"
#include "frontends/language_model.h"
#include "fuzz/targets.h"
#include "fuzz/text_targets.h"
#include "support/gguf_bytes.h"
#include "text/gguf/gguf_documents.h"

namespace thinbit::fuzzing {
namespace {

using namespace gguf_bytes;

std::filesystem::path write_model(std::string_view input) {
  return scratch().write("model.gguf", input);
}

void read_tensors(std::string_view input) {
  const Gguf gguf(write_model(input));
  for (const auto& [name, tensor] : gguf.tensors()) read_rows(stored_tensor(tensor));
}

Inputs tensor_seeds() {
  Inputs seeds;
  for (const uint32_t type :
       {0, 1, 2, 3, 6, 7, 8, 10, 11, 12, 13, 14, 20, 23, 30, 34, 35, 36, 41, 42}) {
    seeds.push_back(file_of({key("general.alignment", 4, u32(32))}, {matrix("a", 1, 256, type, 0)},
                            type <= 1 || type == 30 ? 1024 : 288));
  }
  return seeds;
}

// Reads the tensors as the graph finds them.
class ReadingWeights final : public Weights {
 public:
  explicit ReadingWeights(std::shared_ptr<const Weights> weights) : weights_(std::move(weights)) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    std::optional<StoredTensor> tensor = weights_->find(name);
    if (tensor) read_rows(*tensor);
    return tensor;
  }
  std::vector<std::filesystem::path> files() const override { return weights_->files(); }
  void check_all_used() const override { weights_->check_all_used(); }

 private:
  std::shared_ptr<const Weights> weights_;
};

void read_model(std::string_view input) {
  const ModelSource source = open_gguf(write_model(input));
  import_language_model({source.config, std::make_shared<ReadingWeights>(source.weights)});
}

std::string model_seed(const std::string& architecture, const Inputs& more_norms) {
  constexpr uint32_t width = 4;
  Inputs keys = {key("general.architecture", 8, text(architecture))};
  const auto add_key = [&](const char* name, uint32_t type, const std::string& value) {
    keys.push_back(key(architecture + "." + name, type, value));
  };
  for (const char* name : {"embedding_length", "feed_forward_length", "context_length"}) {
    add_key(name, 4, u32(width));
  }
  add_key("block_count", 4, u32(1));
  add_key("attention.head_count", 4, u32(1));
  add_key("attention.sliding_window", 4, u32(2));
  add_key("attention.layer_norm_rms_epsilon", 6, bytes_of(1e-5F));
  add_key("rope.scaling.type", 8, text("yarn"));
  add_key("rope.scaling.factor", 6, bytes_of(2.0F));

  Inputs tensors;
  constexpr size_t room = sizeof(float) * width * width;
  for (const char* name :
       {"token_embd", "blk.0.attn_q", "blk.0.attn_k", "blk.0.attn_v", "blk.0.attn_output",
        "blk.0.ffn_gate", "blk.0.ffn_up", "blk.0.ffn_down"}) {
    tensors.push_back(
        matrix(name + std::string(".weight"), width, width, 0, tensors.size() * room));
  }
  Inputs norms = {"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"};
  for (const std::string& name : more_norms) norms.push_back("blk.0." + name);
  for (const std::string& name : norms) {
    tensors.push_back(text(name + ".weight") + u32(1) + u64(width) + u32(0) +
                      u64(tensors.size() * room));
  }
  return file_of(keys, tensors, tensors.size() * room);
}

Inputs model_seeds() {
  return {model_seed("llama", {}), model_seed("gemma3", {"attn_q_norm", "attn_k_norm",
                                                         "post_attention_norm", "post_ffw_norm"})};
}

void read_documents(std::string_view input) {
  const Documents documents = gguf_documents(write_model(input));
  read_generation_defaults(documents, use_tokenizer(documents, sample_text), false);
  use_template(documents, sample_request);
}

std::string list_of(uint32_t type, const Inputs& items) {
  std::string bytes = u32(type) + u64(items.size());
  for (const std::string& item : items) bytes += item;
  return bytes;
}

std::string tokenizer_seed(Inputs keys, const Inputs& more_tokens) {
  Inputs tokens = {text("<unk>"), text("<end>"), text("<think>")};
  Inputs types = {u32(2), u32(3), u32(4)};
  for (const std::string& token : more_tokens) {
    tokens.push_back(text(token));
    types.push_back(u32(token.starts_with("<0x") ? 6 : 1));
  }
  keys.insert(
      keys.end(),
      {key("tokenizer.ggml.tokens", 9, list_of(8, tokens)),
       key("tokenizer.ggml.token_type", 9, list_of(5, types)),
       key("tokenizer.ggml.scores", 9, list_of(6, Inputs(tokens.size(), bytes_of(-1.0F)))),
       key("tokenizer.ggml.unknown_token_id", 4, u32(0)),
       key("tokenizer.ggml.bos_token_id", 4, u32(1)), key("tokenizer.ggml.eos_token_id", 4, u32(1)),
       key("tokenizer.ggml.add_eos_token", 7, "\1"),
       key("general.sampling.temp", 6, bytes_of(0.5F)),
       key("tokenizer.chat_template", 8, text("{{ messages[0].content + eos_token }}"))});
  return file_of(keys, {});
}

Inputs document_seeds() {
  return {tokenizer_seed({key("tokenizer.ggml.model", 8, text("llama"))},
                         {"<0x0A>", "▁", "a", "b", "ab", "▁ab"}),
          tokenizer_seed({key("tokenizer.ggml.model", 8, text("gpt2")),
                          key("tokenizer.ggml.pre", 8, text("qwen2")),
                          key("tokenizer.ggml.merges", 9, list_of(8, {text("a b"), text("Ġ ab")}))},
                         {"Ġ", "a", "b", "ab", "Ġab"})};
}

}  // namespace

FuzzTarget gguf_target() {
  return {
      {{read_tensors, tensor_seeds}, {read_model, model_seeds}, {read_documents, document_seeds}}};
}

}  // namespace thinbit::fuzzing
