// The builder's access to the configuration and the checkpoint. Its blocks are in blocks.cpp.
#include "frontends/models/builder.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "ops/attention.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

constexpr const char* embedding_name = "model.embed_tokens.weight";
constexpr const char* head_name = "lm_head.weight";

}  // namespace

ModelBuilder::ModelBuilder(LanguageModel& model, const ModelSource& source)
    : graph(model.graph),
      config(source.config),
      width(config.size("hidden_size")),
      layers(config.size("num_hidden_layers")),
      model_(model),
      weights_(source.weights),
      positions_(graph.make<Input>({}, position_input, token_column)) {
  require(layers <= max_layers, "{}: num_hidden_layers must be at most {}, not {}", config.source(),
          max_layers, layers);
  graph.add_root(positions_);
  model.vocabulary = config.size("vocab_size");
  model.sources = weights_->files();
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
  if (name == "relu2") return Activation::squared_relu;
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
    require(std::ranges::contains(allowed, type),
            "{}: thinbit does not support the layer type '{}'", config.source(), type);
  }
  return types;
}

std::string ModelBuilder::enter_layer(int64_t layer, Part part) {
  layer_role_ = {part, layer, layer == layers - 1};
  return fmt::format("model.layers.{}.", layer);
}

StoredTensor ModelBuilder::claim(const std::string& tensor, const Shape& shape) {
  std::optional<StoredTensor> found = weights_->find(tensor);
  const std::string file = model_.sources.front().string();
  const std::string name = weights_->stored_name(tensor);
  if (!found) fail("{} has no tensor {}", file, name);
  require(found->shape == shape, "{}: {} has the shape {}, but {} gives {}", file, name,
          format_shape(found->shape), config.source(), format_shape(shape));
  model_.parameters += element_count(shape);
  return std::move(*found);
}

Node* ModelBuilder::row(const std::string& tensor, const Shape& shape,
                        const std::function<void(std::span<float>)>& adjust) {
  const auto read = [stored = claim(tensor, shape), adjust](const WeightFormat& /*wanted*/,
                                                            int64_t /*index*/, WeightRow& row) {
    stored.read_row(0, row);
    if (adjust) adjust(row.to_floats());
  };
  return graph.make<Constant>({}, tensor, Type{Element::f32, {}, element_count(shape)}, read);
}

Node* ModelBuilder::constant_row(const std::string& label, std::vector<float> values) {
  const Type type{Element::f32, {}, std::ssize(values)};
  return graph.make<Constant>(
      {}, label, type,
      [kept = std::move(values)](const WeightFormat& wanted, int64_t /*index*/, WeightRow& row) {
        row.reset(wanted, std::ssize(kept));
        row.values = kept;
      });
}

Node* ModelBuilder::matrix(const std::string& label, const StoredTensor& tensor, Role role) {
  if (tensor.format) role.stored = {*tensor.format, *tensor.format};
  const auto read = [read_row = tensor.read_row, stored = tensor.format,
                     file = model_.sources.front(), name = weights_->stored_name(label)](
                        const WeightFormat& wanted, int64_t index, WeightRow& row) {
    read_row(index, row);
    // A row that belies the stored format must not be rounded to it.
    require(wanted != stored || row.format == wanted,
            "{}: {} is ternary in a sample of its rows, but not in row {}: use --precision int8",
            file.native(), name, index);
  };
  const Type type{Element::f32, {Symbol::none, tensor.shape[0]}, tensor.shape[1], Packing{}};
  return graph.make<Constant>({}, label, type, read, role);
}

Node* ModelBuilder::product(Node* x, const std::string& label, const StoredTensor& tensor,
                            const Role& role) {
  if (const auto& order = tensor.input_order; !order.empty()) {
    Node*& permuted = permuted_[{x, order}];
    if (permuted == nullptr) {
      permuted =
          graph.make<Permute>({x, constant_row(label + " order", {order.begin(), order.end()})});
    }
    x = permuted;
  }
  return graph.make<Linear>({x, matrix(label, tensor, role)});
}

Node* ModelBuilder::embed() {
  // Of two tied tensors, a writer may keep either.
  const bool only_head = !weights_->find(embedding_name) && weights_->find(head_name) &&
                         config.flag("tie_word_embeddings", true);
  embedding_label_ = only_head ? head_name : embedding_name;
  const StoredTensor table = claim(embedding_label_, {model_.vocabulary, width});
  require(table.input_order.empty(), "{}: the columns of {} are reordered",
          model_.sources.front().string(), embedding_label_);
  return graph.make<Embedding>({graph.make<Input>({}, token_input, token_column),
                                matrix(embedding_label_, table, {Part::embedding})});
}

bool ModelBuilder::head_is_tied(bool by_default) const {
  const auto flag = [&](bool fallback) {
    return config.flag("tie_embedding", config.flag("tie_word_embeddings", fallback));
  };
  const std::optional<StoredTensor> head = weights_->find(head_name);
  const std::optional<StoredTensor> table = weights_->find(embedding_name);
  if (!head || !table) return flag(true);
  if (!flag(by_default) || head->shape != table->shape) return false;
  // Rows without a format are an adapter's, which may have changed only a few tokens.
  if (!head->format || head->format != table->format) return false;
  // Both are stored. As in transformers, a head that was trained apart wins over the flag. Training
  // moves every row of a head, so a sample tells.
  constexpr int64_t samples = 64;
  WeightRow head_row;
  WeightRow table_row;
  for (int64_t sample = 0; sample <= samples; ++sample) {
    const int64_t index = (model_.vocabulary - 1) * sample / samples;
    head->read_row(index, head_row);
    table->read_row(index, table_row);
    if (!std::ranges::equal(head_row.to_floats(), table_row.to_floats())) return false;
  }
  return true;
}

void ModelBuilder::finish(Node* x, const std::string& norm_name, bool tied_by_default) {
  const bool is_tied = head_is_tied(tied_by_default);
  const std::string label = is_tied ? embedding_label_ : head_name;
  if (is_tied) model_.parameters -= model_.vocabulary * width;
  Node* logits =
      product(norm(x, norm_name), label, claim(label, {model_.vocabulary, width}), {Part::head});
  graph.add_root(graph.make<Output>({graph.make<SelectOutputs>({logits})}, logits_output));
}

}  // namespace thinbit
