// Rewrites of a graph. None changes a bit of any result.
#pragma once

#include <functional>

#include "ir/graph.h"
#include "ops/product.h"

namespace thinbit {

// The passes that decide how the weights are stored, in their order. A model file holds the result.
void fuse(Graph& graph);
// The rest, which run each time that a model is loaded.
using MethodChooser = std::function<Method(const ProductShape&)>;
void lower(
    Graph& graph, const MethodChooser& choose = [](const ProductShape&) { return Method{}; });

// Moves SelectOutputs as early as it can go. The last layer then computes only keys and values for
// the tokens whose logits nobody wants.
void hoist_output_selection(Graph& graph);

// Each of these moves what follows a Linear into its epilogue.
void fuse_biases(Graph& graph);
void fuse_gates(Graph& graph);
void fuse_activations(Graph& graph);
void fuse_residuals(Graph& graph);
void fuse_packs(Graph& graph);

// Gives each matrix its layout, and each Linear its schedules.
void apply_methods(Graph& graph, const MethodChooser& choose);

// Linears with the same input and format, such as Q, K and V, become one, followed by Slices.
void merge_projections(Graph& graph);

// Puts a Pack before each Linear. This is the one pass that a graph cannot run without.
void pack_inputs(Graph& graph);

// Joins ops on rows, such as a norm and the Pack after it.
void chain_row_ops(Graph& graph);

}  // namespace thinbit
