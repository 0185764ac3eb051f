// Makes one Linear of several that have the same input.
#pragma once

#include <functional>
#include <span>

#include "ir/pattern.h"
#include "ops/linear.h"

namespace thinbit {

// A Linear without a window, whose columns are still its channels.
Pattern affine_linear();

// Where a channel of the new Linear comes from. One past the end of its part is zero.
struct ChannelSource {
  size_t part;
  int64_t channel;
};

// The parts are affine Linears with one input and the same weight formats.
Node* combine_linears(Graph& graph, std::span<Node* const> parts, int64_t channels, Activation gate,
                      const std::function<ChannelSource(int64_t channel)>& source_of);

}  // namespace thinbit
