// Cancels the error that rounded weights add to a layer's outputs on average.
#pragma once

#include "base/thread_pool.h"
#include "quantize/graph_plan.h"

namespace thinbit {

// What to add to each channel's bias, given the mean of each channel of the input.
std::vector<float> bias_shift(const Constant& matrix, const LayerPlan& plan,
                              std::span<const float> means, ThreadPool& pool);

}  // namespace thinbit
