#include "ops/excited.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace thinbit {
namespace {

// With fewer, a product would rather share out its channels.
constexpr int64_t least_pixels = 32;

// Whether it multiplies the pixels of each image with one row.
bool scales_images(const Node* node) {
  const Binary& binary = *node->as<Binary>();
  const Type& x = node->inputs[0]->type;
  const Type& gates = node->inputs[1]->type;
  if (binary.operation != Operation::multiply || x.rows.symbol != Symbol::none ||
      gates.columns != x.columns || x.rows.size % gates.rows.size != 0) {
    return false;
  }
  const int64_t pixels = x.rows.size / gates.rows.size;
  const View by_image = View::dense({gates.rows.size, 1}).expanded({gates.rows.size, pixels});
  return pixels >= least_pixels && binary.rows_for(x, gates).collapsed() == by_image.collapsed();
}

}  // namespace

void fuse_excitations(Graph& graph) {
  Node* product = nullptr;
  const Pattern excited = match<Binary>(scales_images).single_use().bind(product);
  const Pattern input = one_of({excited, match<Quantize>(in_order({excited})).single_use()});
  const auto is_fit = [&](Node* node) {
    return !node->as<Linear>()->window && input.matches(node->inputs[0]);
  };
  rewrite(graph, match<Linear>(is_fit), [&](Node* node) {
    std::vector<Node*> inputs = node->inputs;
    inputs[0] = product->inputs[0];
    inputs.push_back(product->inputs[1]);
    return graph.make<ExcitedLinear>(inputs, node->as<Linear>()->epilogue,
                                     node->inputs[0]->type.grid);
  });
}

}  // namespace thinbit
