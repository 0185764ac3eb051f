#include "ir/graph.h"

#include <gtest/gtest.h>

#include "ir/pattern.h"
#include "support/errors.h"

namespace thinbit {
namespace {

struct Leaf : Op {
  explicit Leaf(int64_t count) : columns(count) {}
  std::string name() const override { return "Leaf"; }
  Type result_type(std::span<const Type>) const override { return {Element::f32, {}, columns}; }
  int64_t columns;
};

struct Negate : Op {
  std::string name() const override { return "Negate"; }
  Type result_type(std::span<const Type> inputs) const override { return inputs[0]; }
};

struct Sum : Op {
  std::string name() const override { return "Sum"; }
  Type result_type(std::span<const Type> inputs) const override {
    require(inputs[0] == inputs[1], "the types differ");
    return inputs[0];
  }
};

std::string names_of(const Graph& graph) {
  std::string names;
  for (const Node* node : graph.nodes()) names += node->op->name()[0];
  return names;
}

TEST(Graph, AShapeErrorNamesTheOp) {
  Graph graph;
  Node* two = graph.make<Leaf>({}, 2);
  Node* three = graph.make<Leaf>({}, 3);
  EXPECT_THAT([&] { graph.make<Sum>({two, three}); }, fails_with("Sum("));
  Node* other = graph.make<Leaf>({}, 2);
  graph.add_root(graph.make<Sum>({two, other}));
  graph.replace(other, three);
  EXPECT_THAT([&] { graph.tidy(); }, fails_with("the types differ"));
}

TEST(Graph, TidyingDropsDeadNodesAndOrdersTheRest) {
  Graph graph;
  Node* first = graph.make<Leaf>({}, 2);
  Node* sum = graph.make<Sum>({first, first});
  graph.add_root(sum);
  graph.make<Negate>({sum});
  graph.replace(first, graph.make<Negate>({graph.make<Leaf>({}, 2)}));
  graph.tidy();
  EXPECT_EQ(names_of(graph), "LNS");
  EXPECT_TRUE(sum->users.empty());
  EXPECT_EQ(sum->inputs[0]->users.size(), 2U);
}

TEST(Pattern, BindsInEitherOrderAndSeesOtherUsers) {
  Graph graph;
  Node* leaf = graph.make<Leaf>({}, 2);
  Node* negated = graph.make<Negate>({leaf});
  Node* sum = graph.make<Sum>({leaf, negated});
  Node* other = nullptr;
  const Pattern lone = match<Negate>().single_use();
  EXPECT_FALSE(match<Sum>(in_order({lone, any(other)})).matches(sum));
  const Pattern pattern = match<Sum>(either_order(lone, any(other)));
  EXPECT_TRUE(pattern.matches(sum));
  EXPECT_EQ(other, leaf);
  graph.make<Negate>({negated});
  EXPECT_FALSE(pattern.matches(sum));
}

TEST(Pattern, RewritesALongChainWithoutRecursion) {
  Graph graph;
  Node* node = graph.make<Leaf>({}, 2);
  for (int i = 0; i < 100'001; ++i) node = graph.make<Negate>({node});
  graph.add_root(node);
  Node* inner = nullptr;
  rewrite(graph, match<Negate>(in_order({match<Negate>(in_order({any(inner)}))})),
          [&](Node*) { return inner; });
  EXPECT_EQ(names_of(graph), "LN");
}

}  // namespace
}  // namespace thinbit
