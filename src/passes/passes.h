// Rewrites of a graph. Only those of raise_to_layers() change any bit of a result.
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

// For an imported graph, before its plan: from simple ops to layers with epilogues.
void raise_to_layers(Graph& graph);

// Each of these finds an op in the simple ops that exporters spell it with.
void raise_activations(Graph& graph);
void raise_layer_norms(Graph& graph);
void raise_attention(Graph& graph);

// A mean over an image becomes one over its bands. Each thread then squeezes the pixels that it
// wrote, which another core would have to fetch.
void split_means(Graph& graph);

// Moves constant factors and terms, such as a batch norm's, into the layer or the norm before them.
void fold_affine(Graph& graph);

// These move Dequantize later and Quantize earlier, past ops that only move or pick numbers.
void delay_dequantizing(Graph& graph);
void hoist_rounding(Graph& graph);
// Has ops read and write bytes themselves. A fused group so rounds once, at its output.
void fuse_rounding(Graph& graph);

// Copies a Slice for an op that cannot read it where it is.
void close_gaps(Graph& graph);

// Moves SelectOutputs as early as it can go. The last layer then computes only keys and values for
// the tokens whose logits nobody wants.
void hoist_output_selection(Graph& graph);

// Each of these moves what follows a Linear into its epilogue.
void fuse_biases(Graph& graph);
void fuse_gates(Graph& graph);
void fuse_activations(Graph& graph);
void fuse_residuals(Graph& graph);
void fuse_packs(Graph& graph);

// Moves the scaling of a squeeze-and-excite block into the product after it.
void fuse_excitations(Graph& graph);

// Gives each matrix its layout, and each Linear its schedules.
void apply_methods(Graph& graph, const MethodChooser& choose);

// Linears with the same input and format, such as Q, K and V, become one, followed by Slices.
void merge_projections(Graph& graph);

// Puts a Pack before each Linear that does not pack for itself. A graph of tokens needs this.
void pack_inputs(Graph& graph);

// Joins ops on rows, such as a norm and the Pack after it.
void chain_row_ops(Graph& graph);

}  // namespace thinbit
