#include "ops/attention.h"
#include "ops/batched.h"
#include "ops/norms.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {
namespace {

bool is_whole(const View& view, const Node* node) {
  return view.is_dense() && view.count() == node->type.count() &&
         view.shape.back() == node->type.columns;
}

View transposed(View view) {
  std::swap(view.shape[view.rank() - 2], view.shape.back());
  std::swap(view.strides[view.rank() - 2], view.strides.back());
  return view;
}

// Where a sum finds the mask for each of some scores.
std::optional<View> mask_view(const Node* sum, const Node* mask, const View& scores) {
  const View rows = sum->as<Binary>()->rows_for(sum->type, mask->type);
  std::optional<View> view = rows.reshaped(scores.part(0, scores.rank() - 1).shape);
  if (!view || mask->type.columns != sum->type.columns) return std::nullopt;
  for (int64_t& stride : view->strides) stride *= mask->type.columns;
  view->shape.push_back(mask->type.columns);
  view->strides.push_back(1);
  return view;
}

// Null if the kernel cannot take it.
Node* attention_of(Graph& graph, const Node* output, const Node* scores, const Node* sum,
                   Node* mask, float scale) {
  const BatchMatmul& first = *scores->as<BatchMatmul>();
  const BatchMatmul& second = *output->as<BatchMatmul>();
  std::vector<View> views = {first.views[0], transposed(first.views[1]), second.views[1]};
  std::vector<Node*> inputs = {scores->inputs[0], scores->inputs[1], output->inputs[1]};
  const int64_t width = views[0].shape.back();
  if (width % 2 != 0 || width > max_head_width || !is_whole(first.result, scores) ||
      !is_whole(second.views[0], scores) || second.views[0].shape != first.result.shape) {
    return nullptr;
  }
  for (const View& view : views) {
    if (view.shape.back() != width || view.strides.back() != 1) return nullptr;
  }
  if (mask != nullptr) {
    const std::optional<View> view = mask_view(sum, mask, first.result);
    if (!view) return nullptr;
    views.push_back(*view);
    inputs.push_back(mask);
  }
  return graph.make<BatchAttention>(inputs, views, second.result, second.columns, scale);
}

}  // namespace

void raise_attention(Graph& graph) {
  Node* scores = nullptr;
  Node* softmax = nullptr;
  Node* other = nullptr;
  float factor = 1;
  const Pattern product = match<BatchMatmul>().single_use().bind(scores);
  const Pattern scaled_scores =
      one_of({product, binary(Operation::multiply, product, any_number(factor)).single_use(),
              binary(Operation::divide, product, any_number(factor)).single_use()});
  const Pattern is_sum =
      match<Binary>([](Node* node) { return node->as<Binary>()->operation == Operation::add; });
  const Pattern masked = is_sum.single_use().where([&](Node* node) {
    return in_order({scaled_scores, any(other)})(node) ||
           (node->inputs[1]->type == node->type && !node->as<Binary>()->rows &&
            in_order({any(other), scaled_scores})(node));
  });
  const Pattern weights = match<Softmax>(in_order({one_of({scaled_scores, masked})})).bind(softmax);
  // The kernel gives zeros for a query that sees nothing, which is what these two are for.
  const Pattern guarded =
      one_of({weights, formula("ZeroNaN", {weights}),
              formula("Where", {formula("IsNaN", {weights}), number(0), same(softmax)})});
  const auto follows = [&](Node* node) { return guarded.single_use().matches(node->inputs[0]); };
  for (Node* node : graph.nodes()) {
    if (!graph.is_live(node) || !match<BatchMatmul>(follows).matches(node)) continue;
    const Node* const sum = softmax->inputs[0];
    const Node* const scaling = scores->users.front();
    const bool has_mask = is_sum.matches(softmax->inputs[0]);
    const Operation kind =
        scaling->as<Binary>() != nullptr ? scaling->as<Binary>()->operation : Operation::add;
    const float scale = kind == Operation::multiply ? factor
                        : kind == Operation::divide ? 1 / factor
                                                    : 1;
    if (Node* fused = attention_of(graph, node, scores, sum, has_mask ? other : nullptr, scale))
      graph.replace(node, fused);
  }
  graph.tidy();
}

}  // namespace thinbit
