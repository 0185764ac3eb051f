#include "ir/pattern.h"
#include "ops/reduction.h"
#include "passes/passes.h"

namespace thinbit {
namespace {

constexpr int64_t least_bands = 8;
constexpr int64_t most_bands = 64;
constexpr int64_t least_band_rows = 7;

// 1 if no number of equal bands suits.
int64_t bands_of(const Node* node) {
  const Reduce& op = *node->as<Reduce>();
  if (op.kind != Reduction::mean || !node->type.is_plain_f32()) return 1;
  for (int64_t bands = least_bands; bands <= most_bands && op.length / bands >= least_band_rows;
       ++bands) {
    if (op.length % bands == 0) return bands;
  }
  return 1;
}

}  // namespace

void split_means(Graph& graph) {
  rewrite(graph, match<Reduce>([](Node* node) { return bands_of(node) > 1; }), [&](Node* node) {
    const int64_t bands = bands_of(node);
    Node* const means =
        graph.make<Reduce>(node->inputs, Reduction::mean, node->as<Reduce>()->length / bands);
    return graph.make<Reduce>({means}, Reduction::mean, bands);
  });
}

}  // namespace thinbit
