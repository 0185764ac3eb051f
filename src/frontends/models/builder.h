// The blocks that architectures are made of. Each emits unfused ops, and checks the shapes of its
// tensors against the configuration. Names are those of the checkpoint, without ".weight".
#pragma once

#include <functional>
#include <map>

#include "frontends/language_model.h"
#include "frontends/models/rope_scaling.h"
#include "ops/sources.h"

namespace thinbit {

struct NormSpec {
  float epsilon;
  float weight_offset = 0;  // Gemma stores the weight less one.
};

struct AttentionSpec {
  int64_t heads;
  int64_t kv_heads;
  int64_t head_width;
  float scale;
  Node* rope_table = nullptr;
  int64_t window = 0;
  bool input_bias = false;
  bool output_bias = false;
  // Norms each head of the queries and keys, with the tensors q<suffix> and k<suffix>.
  std::string head_norm_suffix = {};
  std::string output_name = "o_proj";
  std::string output_norm_name = {};  // Of a norm before that projection, if there is one.
};

struct GatedMlpSpec {
  int64_t width;
  Activation activation;
  bool bias = false;
  std::string gate_name = "gate_proj";
  std::string up_name = "up_proj";
  std::string down_name = "down_proj";
  std::string down_norm_name = {};  // Of a norm before that projection, if there is one.
};

class ModelBuilder {
 public:
  ModelBuilder(LanguageModel& model, const ModelSource& source);

  // From the keys that most architectures share.
  AttentionSpec attention_spec(std::optional<int64_t> default_head_width = {}) const;
  Activation activation(const std::string& key, const std::string& fallback) const;
  // The config's layer_types, each one of `allowed`; or else what `fallback` gives for each layer.
  std::vector<std::string> layer_types(const std::vector<std::string>& allowed,
                                       const std::function<std::string(int64_t)>& fallback) const;
  // The matrices that follow belong to this layer. Returns the start of its tensors' names.
  std::string enter_layer(int64_t layer, Part part = Part::post);

  // The tensor as one constant row. `adjust` may change its values.
  Node* row(const std::string& tensor, const Shape& shape,
            const std::function<void(std::span<float>)>& adjust = {});
  Node* add(Node* a, Node* b);
  Node* multiply(Node* a, Node* b);
  Node* scale(Node* x, const std::string& label, float factor);
  Node* linear(Node* x, const std::string& name, int64_t channels, bool bias);
  // One whose result goes into attention or a convolution.
  Node* mixer_input(Node* x, const std::string& name, int64_t channels, bool bias);
  Node* norm(Node* x, const std::string& name, int64_t norm_width = 0);
  Node* rope_table(const RopeSource& source, int64_t head_width);
  Node* attention(Node* x, const std::string& name, const AttentionSpec& spec);
  Node* gated_mlp(Node* x, const std::string& name, const GatedMlpSpec& spec);

  Node* embed();
  void finish(Node* x, const std::string& norm_name, bool tied_by_default);

  Graph& graph;
  const Config config;
  const int64_t width;
  const int64_t layers;
  NormSpec norm_spec{0};

 private:
  StoredTensor claim(const std::string& tensor, const Shape& shape);
  Node* constant_row(const std::string& label, std::vector<float> values);
  Node* matrix(const std::string& label, const StoredTensor& tensor, Role role);
  Node* product(Node* x, const std::string& label, const StoredTensor& tensor, const Role& role);
  Node* linear(Node* x, const std::string& name, int64_t channels, bool bias, const Role& role);
  bool head_is_tied(bool by_default) const;

  LanguageModel& model_;
  std::shared_ptr<const Weights> weights_;
  Node* positions_;
  Role layer_role_;
  std::string embedding_label_;
  // Products that take one input in one order share it, so that they can be merged.
  std::map<std::pair<Node*, std::vector<int32_t>>, Node*> permuted_;
};

}  // namespace thinbit
