#include <algorithm>

#include "frontends/models/builder.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/norms.h"
#include "ops/rope.h"
#include "ops/sources.h"

namespace thinbit {

Node* ModelBuilder::add(Node* a, Node* b) { return graph.make<Binary>({a, b}, Operation::add); }
Node* ModelBuilder::multiply(Node* a, Node* b) {
  return graph.make<Binary>({a, b}, Operation::multiply);
}

Node* ModelBuilder::scale(Node* x, const std::string& label, float factor) {
  return multiply(x, constant_row(label, std::vector<float>(x->type.columns, factor)));
}

Node* ModelBuilder::linear(Node* x, const std::string& name, int64_t channels, bool bias,
                           const Role& role) {
  const std::string label = name + ".weight";
  Node* y = product(x, label, claim(label, {channels, x->type.columns}), role);
  return bias ? add(y, row(name + ".bias", {channels})) : y;
}

Node* ModelBuilder::linear(Node* x, const std::string& name, int64_t channels, bool bias) {
  return linear(x, name, channels, bias, layer_role_);
}

Node* ModelBuilder::mixer_input(Node* x, const std::string& name, int64_t channels, bool bias) {
  const Part part = layer_role_.part == Part::conv ? Part::conv : Part::pre;
  return linear(x, name, channels, bias, {part, layer_role_.layer, true});
}

Node* ModelBuilder::norm(Node* x, const std::string& name, int64_t norm_width) {
  const auto shift = [offset = norm_spec.weight_offset](std::span<float> values) {
    for (float& value : values) value += offset;
  };
  Node* weight = row(name + ".weight", {norm_width > 0 ? norm_width : width}, shift);
  return graph.make<RmsNorm>({x, weight}, norm_spec.epsilon);
}

Node* ModelBuilder::rope_table(const RopeSource& source, int64_t head_width) {
  Rotation rotation = read_rotation(config, source, head_width, model_.context);
  model_.context = std::max(model_.context, rotation.context);
  return graph.make<RopeTable>({positions_}, std::move(rotation.frequencies), rotation.gain);
}

Node* ModelBuilder::attention(Node* x, const std::string& name, const AttentionSpec& spec) {
  const auto project = [&](const std::string& part, int64_t heads) {
    return mixer_input(x, name + part + "_proj", heads * spec.head_width, spec.input_bias);
  };
  const auto rotated = [&](const std::string& part, int64_t heads) {
    Node* y = project(part, heads);
    if (!spec.head_norm_suffix.empty()) {
      y = norm(y, name + part + spec.head_norm_suffix, spec.head_width);
    }
    return graph.make<Rope>({y, spec.rope_table});
  };
  Node* queries = rotated("q", spec.heads);
  Node* keys = rotated("k", spec.kv_heads);
  Node* values = project("v", spec.kv_heads);
  Node* cache = graph.make<State>({}, name + "cache",
                                  State::kv_cache(Encoding::bf16, spec.kv_heads, spec.head_width));
  cache = graph.make<CacheWrite>({cache, keys, values});
  Node* mixed = graph.make<Attention>({queries, cache}, spec.scale, spec.window);
  if (!spec.output_norm_name.empty()) {
    mixed = norm(mixed, name + spec.output_norm_name, mixed->type.columns);
  }
  return linear(mixed, name + spec.output_name, width, spec.output_bias);
}

Node* ModelBuilder::gated_mlp(Node* x, const std::string& name, const GatedMlpSpec& spec) {
  Node* gate = linear(x, name + spec.gate_name, spec.width, spec.bias);
  Node* up = linear(x, name + spec.up_name, spec.width, spec.bias);
  Node* gated = multiply(graph.make<Activate>({gate}, spec.activation), up);
  if (!spec.down_norm_name.empty()) gated = norm(gated, name + spec.down_norm_name, spec.width);
  return linear(gated, name + spec.down_name, width, spec.bias);
}

}  // namespace thinbit
