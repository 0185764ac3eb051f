#include "passes/passes.h"

namespace thinbit {

void fuse(Graph& graph) {
  graph.tidy();
  // Before merging, while the last layer's queries are still apart from its keys and values.
  hoist_output_selection(graph);
  // In the order of the epilogue.
  fuse_biases(graph);
  fuse_gates(graph);
  merge_projections(graph);
  fuse_residuals(graph);
}

void raise_to_layers(Graph& graph) {
  raise_activations(graph);
  raise_layer_norms(graph);
  raise_attention(graph);
  split_means(graph);
  fold_affine(graph);
  delay_dequantizing(graph);
  fuse_activations(graph);
  fuse_residuals(graph);
  fuse_activations(graph);
}

void lower(Graph& graph, const MethodChooser& choose) {
  fuse_activations(graph);
  fuse_residuals(graph);
  apply_methods(graph, choose);
  pack_inputs(graph);
  fuse_packs(graph);
  hoist_rounding(graph);
  fuse_rounding(graph);
  close_gaps(graph);
  chain_row_ops(graph);
}

}  // namespace thinbit
