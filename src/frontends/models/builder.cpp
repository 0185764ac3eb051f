// The builder's access to the configuration and the checkpoint. Its blocks are in blocks.cpp.
#include "frontends/models/builder.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

constexpr int64_t max_layers = 4096;
constexpr int64_t max_head_width = 4096;
constexpr const char* embedding_name = "model.embed_tokens.weight";
constexpr const char* head_name = "lm_head.weight";
const Type token_column{Element::i32, {Symbol::tokens}, 1};

}  // namespace

ModelBuilder::ModelBuilder(LanguageModel& model, Config model_config,
                           const std::filesystem::path& folder, Encoding cache)
    : graph(model.graph),
      config(std::move(model_config)),
      width(config.size("hidden_size")),
      layers(config.size("num_hidden_layers")),
      model_(model),
      checkpoint_(std::make_shared<const Checkpoint>(folder)),
      cache_(cache),
      positions_(graph.make<Input>({}, position_input, token_column)) {
  require(layers <= max_layers, "{}: num_hidden_layers must be at most {}, not {}", config.source(),
          max_layers, layers);
  graph.add_root(positions_);
  model.vocabulary = config.size("vocab_size");
  model.sources = checkpoint_->files();
  model.sources.push_back(folder / "config.json");
}

AttentionSpec ModelBuilder::attention_spec(std::optional<int64_t> default_head_width) const {
  const int64_t heads = config.size("num_attention_heads");
  const int64_t kv_heads = config.size("num_key_value_heads", heads);
  const int64_t head_width = config.size("head_dim", default_head_width.value_or(width / heads));
  require(heads % kv_heads == 0,
          "{}: num_key_value_heads ({}) must divide num_attention_heads ({})", config.source(),
          kv_heads, heads);
  require(head_width % 2 == 0 && head_width <= max_head_width,
          "{}: head_dim must be even and at most {}, not {}", config.source(), max_head_width,
          head_width);
  return {heads, kv_heads, head_width, static_cast<float>(1 / std::sqrt(head_width))};
}

Activation ModelBuilder::activation(const std::string& key, const std::string& fallback) const {
  const std::string name = config.text(key, fallback);
  if (name == "silu" || name == "swish") return Activation::silu;
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Activation::gelu_tanh;
  config.refuse(key);
}

std::vector<std::string> ModelBuilder::layer_types(
    const std::vector<std::string>& allowed,
    const std::function<std::string(int64_t)>& fallback) const {
  std::vector<std::string> types = config.texts("layer_types");
  if (!config.has("layer_types")) {
    for (int64_t layer = 0; layer < layers; ++layer) types.push_back(fallback(layer));
  }
  require(std::ssize(types) == layers, "{}: layer_types has {} entries for {} layers",
          config.source(), types.size(), layers);
  for (const std::string& type : types) {
    require(std::ranges::count(allowed, type) > 0,
            "{}: thinbit does not support the layer type '{}'", config.source(), type);
  }
  return types;
}

std::string ModelBuilder::layer_name(int64_t layer) {
  return fmt::format("model.layers.{}.", layer);
}

const TensorInfo& ModelBuilder::claim(const std::string& tensor, const Shape& shape) {
  const TensorInfo* info = checkpoint_->find(tensor);
  const std::string files = checkpoint_->files().front().string();
  if (info == nullptr) fail("{} has no tensor {}", files, tensor);
  require(info->shape == shape, "{}: {} has the shape {}, but config.json gives {}", files, tensor,
          format_shape(info->shape), format_shape(shape));
  model_.parameters += element_count(shape);
  return *info;
}

Node* ModelBuilder::row(const std::string& tensor, const Shape& shape,
                        const std::function<void(std::span<float>)>& adjust) {
  const TensorInfo& info = claim(tensor, shape);
  return graph.make<Constant>(
      {}, tensor, Type{Element::f32, {}, element_count(shape)},
      [checkpoint = checkpoint_, &info, adjust](int64_t /*row*/, std::span<float> values) {
        checkpoint->read_floats(info, 0, values);
        if (adjust) adjust(values);
      });
}

Node* ModelBuilder::matrix(const std::string& tensor, int64_t rows, int64_t columns, Role role) {
  const TensorInfo& info = claim(tensor, {rows, columns});
  return graph.make<Constant>(
      {}, tensor, Type{Element::f32, {Symbol::none, rows}, columns, WeightFormat{}},
      [checkpoint = checkpoint_, &info, columns](int64_t index, std::span<float> values) {
        checkpoint->read_floats(info, index * columns, values);
      },
      role);
}

Node* ModelBuilder::embed() {
  // Of two tied tensors, a writer may keep either.
  const bool only_head = checkpoint_->find(embedding_name) == nullptr &&
                         checkpoint_->find(head_name) != nullptr &&
                         config.flag("tie_word_embeddings", true);
  embedding_table_ =
      matrix(only_head ? head_name : embedding_name, model_.vocabulary, width, Role::vocabulary);
  return graph.make<Embedding>(
      {graph.make<Input>({}, token_input, token_column), embedding_table_});
}

bool ModelBuilder::head_is_tied(bool by_default) const {
  const auto flag = [&](bool fallback) {
    return config.flag("tie_embedding", config.flag("tie_word_embeddings", fallback));
  };
  const TensorInfo* head = checkpoint_->find(head_name);
  const TensorInfo* table = checkpoint_->find(embedding_name);
  if (head == nullptr || table == nullptr) return flag(true);
  if (!flag(by_default) || head->shape != table->shape) return false;
  // Both are stored. As in transformers, a head that was trained apart wins over the flag. Training
  // moves every row of a head, so a sample tells.
  constexpr int64_t samples = 64;
  std::vector<float> head_row(width);
  std::vector<float> table_row(width);
  for (int64_t sample = 0; sample <= samples; ++sample) {
    const int64_t first = (model_.vocabulary - 1) * sample / samples * width;
    checkpoint_->read_floats(*head, first, head_row);
    checkpoint_->read_floats(*table, first, table_row);
    if (head_row != table_row) return false;
  }
  return true;
}

void ModelBuilder::finish(Node* x, const std::string& norm_name, bool tied_by_default) {
  Node* head = head_is_tied(tied_by_default)
                   ? embedding_table_
                   : matrix(head_name, model_.vocabulary, width, Role::vocabulary);
  Node* logits = graph.make<Linear>({norm(x, norm_name), head});
  graph.add_root(graph.make<Output>({graph.make<SelectOutputs>({logits})}, logits_output));
}

}  // namespace thinbit
