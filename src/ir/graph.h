// A dataflow graph. Each node is one op and has one result, so a node also stands for its value.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/type.h"

namespace thinbit {

// Immutable, so nodes may share one.
class Op {
 public:
  virtual ~Op() = default;
  virtual std::string name() const = 0;
  virtual std::string attributes() const { return {}; }
  // The shape rule. Throws if the inputs do not fit.
  virtual Type result_type(std::span<const Type> inputs) const = 0;
};

// Its name and attributes.
std::string title_of(const Op& op);

struct Node {
  // Null if the op is of another kind.
  template <class Kind>
  const Kind* as() const {
    return dynamic_cast<const Kind*>(op.get());
  }

  std::shared_ptr<const Op> op;
  std::vector<Node*> inputs;
  Type type;
  std::vector<Node*> users;  // Once for each use.
};

class Graph {
 public:
  Node* add(std::shared_ptr<const Op> op, std::vector<Node*> inputs = {});

  template <class Kind, class... Attributes>
  Node* make(std::vector<Node*> inputs, Attributes&&... attributes) {
    return add(std::make_shared<const Kind>(std::forward<Attributes>(attributes)...),
               std::move(inputs));
  }

  // What the graph is run for. Nodes that no root needs are dropped.
  void add_root(Node* node) { roots_.push_back(node); }
  bool is_live(const Node* node) const;

  // Gives all uses of a node to another, which must not depend on it.
  void replace(Node* old_node, Node* new_node);

  // The same for the uses by one node.
  void redirect(Node* user, Node* old_node, Node* new_node);

  // Drops dead nodes, puts each node after its inputs, and checks every shape rule again.
  void tidy();

  // A copy of the list, so the caller may rewrite the graph while walking it.
  std::vector<Node*> nodes() const;

  std::string text() const;

 private:
  void release(Node* node);

  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<Node*> roots_;
};

}  // namespace thinbit
