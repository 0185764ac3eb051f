#include "frontends/graph_json.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/json.h"
#include "frontends/config.h"
#include "ops/attention.h"
#include "ops/causal_conv.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/linear.h"
#include "ops/norms.h"
#include "ops/rope.h"

namespace thinbit {
namespace {

using std::make_shared;

// In the order of the enumerators.
constexpr std::array part_words = {"pre", "post", "conv", "embedding", "head"};
constexpr std::array activation_words = {"none", "silu", "gelu_tanh", "squared_relu"};

template <class Enum, size_t Count>
Enum word_at(const Config& node, const char* key, const std::array<const char*, Count>& words) {
  const auto found = std::ranges::find(words, node.text(key));
  if (found == words.end()) node.refuse(key);
  return static_cast<Enum>(found - words.begin());
}

int64_t count_at(const Config& node, const char* key) {
  return node.integer(key) == 0 ? 0 : node.size(key);
}

float narrowed(double value) { return static_cast<float>(std::clamp(value, -3e38, 3e38)); }

Json attributes_of(const Node& node) {
  Json json = Json::object();
  if (const auto* source = node.as<Source>()) {
    json = {{"label", source->label}};
    if (node.as<Input>() != nullptr) return json;
    json["rows"] = node.type.rows.size;
    json["columns"] = node.type.columns;
    if (const auto& packing = node.type.packing) {
      json["formats"] = Json::array({packing->front().name(), packing->back().name()});
    }
  }
  if (const auto* constant = node.as<Constant>(); constant != nullptr && node.type.packing) {
    json["part"] = part_words[static_cast<size_t>(constant->role.part)];
    json["layer"] = constant->role.layer;
    json["sensitive"] = constant->role.is_sensitive;
  }
  if (const auto* op = node.as<Output>()) json = {{"label", op->label}};
  if (const auto* op = node.as<Slice>()) json = {{"first", op->first}, {"count", op->count}};
  if (const auto* op = node.as<RmsNorm>()) json = {{"epsilon", op->epsilon}};
  if (const auto* op = node.as<Attention>()) json = {{"scale", op->scale}, {"window", op->window}};
  if (const auto* op = node.as<RopeTable>()) {
    json = {{"frequencies", op->frequencies}, {"gain", op->gain}};
  }
  if (const auto* op = node.as<Linear>()) {
    json = {{"bias", op->epilogue.has_bias},
            {"gate", activation_words[static_cast<size_t>(op->epilogue.gate)]},
            {"residual", op->epilogue.has_residual}};
  }
  return json;
}

Type type_in(const Config& node, Element element) {
  Type type{element, {Symbol::none, node.size("rows")}, node.size("columns")};
  if (!node.has("formats")) return type;
  const std::vector<std::string> names = node.texts("formats");
  if (names.size() != phase_count) node.refuse("formats");
  type.packing = {WeightFormat::named(names.front()), WeightFormat::named(names.back())};
  return type;
}

std::shared_ptr<const Op> constant_in(const Config& node, const ConstantOpener& open) {
  const Type type = type_in(node, Element::f32);
  Role role;
  if (type.packing) {
    role = {word_at<Part>(node, "part", part_words), count_at(node, "layer"),
            node.flag("sensitive", false), type.packing};
    if (role.layer >= max_layers) node.refuse("layer");
  }
  const std::string label = node.text("label");
  return make_shared<Constant>(label, type, open(Constant(label, type, nullptr)), role);
}

template <class... Kinds>
std::shared_ptr<const Op> plain_op(const std::string& name) {
  for (const auto& op : {std::shared_ptr<const Op>(make_shared<Kinds>())...}) {
    if (op->name() == name) return op;
  }
  return nullptr;
}

std::shared_ptr<const Op> op_in(const Config& node, const ConstantOpener& open) {
  const std::string name = node.text("op");
  if (name == "Constant") return constant_in(node, open);
  if (name == "Input") return make_shared<Input>(node.text("label"), token_column);
  if (name == "State") return make_shared<State>(node.text("label"), type_in(node, Element::state));
  if (name == "Output") return make_shared<Output>(node.text("label"));
  if (name == "Slice") return make_shared<Slice>(count_at(node, "first"), node.size("count"));
  if (name == "RmsNorm") return make_shared<RmsNorm>(narrowed(node.number("epsilon")));
  if (name == "Add") return make_shared<Binary>(Operation::add);
  if (name == "Mul") return make_shared<Binary>(Operation::multiply);
  if (name == "Silu") return make_shared<Activate>(Activation::silu);
  if (name == "Gelu") return make_shared<Activate>(Activation::gelu_tanh);
  if (name == "SquaredRelu") return make_shared<Activate>(Activation::squared_relu);
  if (name == "Attention") {
    return make_shared<Attention>(narrowed(node.number("scale")), count_at(node, "window"));
  }
  if (name == "RopeTable") {
    std::vector<float> frequencies;
    for (const double value : node.numbers("frequencies")) frequencies.push_back(narrowed(value));
    return make_shared<RopeTable>(frequencies, narrowed(node.number("gain")));
  }
  if (name == "Linear") {
    return make_shared<Linear>(Epilogue{node.flag("bias", false),
                                        word_at<Activation>(node, "gate", activation_words),
                                        node.flag("residual", false)});
  }
  auto op = plain_op<Embedding, Permute, SelectOutputs, Rope, CacheWrite, CausalConv>(name);
  if (op == nullptr) node.refuse("op");
  return op;
}

}  // namespace

Json graph_to_json(const Graph& graph) {
  Json nodes = Json::array();
  std::unordered_map<const Node*, size_t> numbers;
  for (const Node* node : graph.nodes()) {
    numbers[node] = nodes.size();
    Json& json = nodes.emplace_back(attributes_of(*node));
    json["op"] = node->op->name();
    for (const Node* input : node->inputs) json["inputs"].push_back(numbers.at(input));
  }
  return nodes;
}

Graph graph_from_json(const Json& nodes, const std::string& source, const ConstantOpener& open) {
  require(nodes.is_array(), "{} has no graph", source);
  Graph graph;
  std::vector<Node*> made;
  for (const Json& json : nodes) {
    const Config node = Config::from_json(json, fmt::format("{}, node {}", source, made.size()));
    std::vector<Node*> inputs;
    for (const int64_t number : node.integers("inputs")) {
      if (number < 0 || number >= std::ssize(made)) node.refuse("inputs");
      inputs.push_back(made[number]);
    }
    try {
      made.push_back(graph.add(op_in(node, open), inputs));
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with(source)) throw;
      fail("{}: {}", node.source(), error.what());
    }
    Node* added = made.back();
    if (added->as<Input>() != nullptr || added->as<Output>() != nullptr) graph.add_root(added);
  }
  graph.tidy();
  return graph;
}

}  // namespace thinbit
