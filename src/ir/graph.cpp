#include "ir/graph.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"

namespace thinbit {
namespace {

Type type_of(const Node& node) {
  std::vector<Type> types;
  types.reserve(node.inputs.size());
  for (const Node* input : node.inputs) types.push_back(input->type);
  try {
    return node.op->result_type(types);
  } catch (const Error& error) {
    std::string list;
    for (const Type& type : types) list += (list.empty() ? "" : ", ") + type.text();
    fail("{}({}): {}", node.op->name(), list, error.what());
  }
}

}  // namespace

std::string title_of(const Op& op) {
  const std::string attributes = op.attributes();
  return attributes.empty() ? op.name() : op.name() + " " + attributes;
}

Node* Graph::add(std::shared_ptr<const Op> op, std::vector<Node*> inputs) {
  auto node = std::make_unique<Node>();
  node->op = std::move(op);
  node->inputs = std::move(inputs);
  node->type = type_of(*node);
  for (Node* input : node->inputs) input->users.push_back(node.get());
  return nodes_.emplace_back(std::move(node)).get();
}

bool Graph::is_live(const Node* node) const {
  return !node->users.empty() || std::ranges::contains(roots_, node);
}

void Graph::replace(Node* old_node, Node* new_node) {
  for (Node* user : old_node->users) {
    *std::ranges::find(user->inputs, old_node) = new_node;
    new_node->users.push_back(user);
  }
  old_node->users.clear();
  std::ranges::replace(roots_, old_node, new_node);
  release(old_node);
}

void Graph::redirect(Node* user, Node* old_node, Node* new_node) {
  new_node->users.insert(new_node->users.end(), std::erase(old_node->users, user), user);
  std::ranges::replace(user->inputs, old_node, new_node);
  release(old_node);
}

// Dead nodes give up their inputs at once, so that counts of users stay true during a pass.
void Graph::release(Node* node) {
  for (std::vector<Node*> pending = {node}; !pending.empty();) {
    Node* dead = pending.back();
    pending.pop_back();
    if (is_live(dead)) continue;
    for (Node* input : dead->inputs) {
      input->users.erase(std::ranges::find(input->users, dead));
      pending.push_back(input);
    }
    dead->inputs.clear();
  }
}

void Graph::tidy() {
  for (const auto& node : nodes_) release(node.get());
  std::unordered_map<const Node*, std::unique_ptr<Node>> unvisited;
  for (auto& node : nodes_) {
    const Node* key = node.get();
    unvisited[key] = std::move(node);
  }
  nodes_.clear();

  // Depth first, with each node's next input beside it.
  std::vector<std::pair<std::unique_ptr<Node>, size_t>> path;
  const auto enter = [&](const Node* node) {
    if (auto& owner = unvisited.at(node)) path.emplace_back(std::move(owner), 0);
  };
  for (const Node* root : roots_) {
    for (enter(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < node->inputs.size()) {
        enter(node->inputs[next++]);
        continue;
      }
      node->type = type_of(*node);
      nodes_.push_back(std::move(node));
      path.pop_back();
    }
  }
}

std::vector<Node*> Graph::nodes() const {
  std::vector<Node*> list;
  list.reserve(nodes_.size());
  for (const auto& node : nodes_) list.push_back(node.get());
  return list;
}

std::string Graph::text() const {
  std::unordered_map<const Node*, size_t> numbers;
  for (const auto& node : nodes_) numbers.emplace(node.get(), numbers.size());
  std::string text;
  for (const auto& node : nodes_) {
    std::string arguments;
    for (const Node* input : node->inputs) arguments += fmt::format(" %{}", numbers.at(input));
    const std::string attributes = node->op->attributes();
    text += fmt::format("%{} = {}{}{}{} : {}\n", numbers.at(node.get()), node->op->name(),
                        arguments, attributes.empty() ? "" : " ", attributes, node->type.text());
  }
  return text;
}

}  // namespace thinbit
