#include "ir/pattern.h"

#include <algorithm>

namespace thinbit {

Pattern Pattern::where(Test test) const {
  return Pattern([first = test_, second = std::move(test)](Node* node) {
    return first(node) && second(node);
  });
}

Pattern Pattern::single_use() const {
  return where([](Node* node) { return node->users.size() == 1; });
}

Pattern Pattern::bind(Node*& capture) const {
  return where([&capture](Node* node) {
    capture = node;
    return true;
  });
}

Pattern any(Node*& capture) {
  return Pattern([](Node*) { return true; }).bind(capture);
}

Pattern::Test in_order(std::vector<Pattern> inputs) {
  return [patterns = std::move(inputs)](Node* node) {
    return std::ranges::equal(patterns, node->inputs, &Pattern::matches);
  };
}

Pattern::Test either_order(const Pattern& first, const Pattern& second) {
  return [first, second](Node* node) {
    const std::vector<Node*>& inputs = node->inputs;
    return inputs.size() == 2 && ((first.matches(inputs[0]) && second.matches(inputs[1])) ||
                                  (first.matches(inputs[1]) && second.matches(inputs[0])));
  };
}

void rewrite(Graph& graph, const Pattern& pattern, const std::function<Node*(Node*)>& build) {
  for (Node* node : graph.nodes()) {
    if (graph.is_live(node) && pattern.matches(node)) graph.replace(node, build(node));
  }
  graph.tidy();
}

}  // namespace thinbit
