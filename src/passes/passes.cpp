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

void lower(Graph& graph) {
  pack_inputs(graph);
  chain_row_ops(graph);
}

}  // namespace thinbit
