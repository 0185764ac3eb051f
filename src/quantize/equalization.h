// How far the channels of an activation get scales of their own.
#pragma once

#include "ops/sources.h"
#include "quantize/calibration.h"

namespace thinbit {

// A finer scale rounds its channel better, but the matrices that read the value hold the scales,
// and then round worse. This finds the strength with the least sum of both errors.
float best_equalization(const ValueStatistics& value,
                        std::span<const std::shared_ptr<const Constant>> matrices);

}  // namespace thinbit
