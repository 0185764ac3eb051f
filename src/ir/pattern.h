// Finds shapes in a graph, and rewrites them.
//
//   Node* product;
//   Node* other;
//   rewrite(graph, match<Binary>(either_order(match<Linear>().bind(product), any(other))),
//           [&](Node* sum) { return ...; });
#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

namespace thinbit {

class Pattern {
 public:
  using Test = std::function<bool(Node*)>;
  explicit Pattern(Test test) : test_(std::move(test)) {}

  bool matches(Node* node) const { return test_(node); }

  // Tests run in the order written, so a later one may read what an earlier one bound.
  Pattern where(Test test) const;
  Pattern single_use() const;
  Pattern bind(Node*& capture) const;

 private:
  Test test_;
};

Pattern any(Node*& capture);

// Tests on a node's whole list of inputs.
Pattern::Test in_order(std::vector<Pattern> inputs);
Pattern::Test either_order(const Pattern& first, const Pattern& second);

template <class Kind>
Pattern match() {
  return Pattern([](Node* node) { return node->as<Kind>() != nullptr; });
}
template <class Kind>
Pattern match(Pattern::Test inputs) {
  return match<Kind>().where(std::move(inputs));
}

// Replaces each match, from first to last, by the node that `build` returns for it. Then tidies.
void rewrite(Graph& graph, const Pattern& pattern, const std::function<Node*(Node*)>& build);

}  // namespace thinbit
