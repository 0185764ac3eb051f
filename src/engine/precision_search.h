// Calibrates a plan on most of the samples, and raises its worst layers until it agrees with the
// float model on the rest.
#pragma once

#include "engine/graph_quantizer.h"

namespace thinbit {

// The layers named in `fixed` keep their precision.
Calibration search_precisions(GraphModel& model, const Samples& samples,
                              const GraphRequest& request, const std::vector<Layer>& layers,
                              const std::set<std::string>& fixed, GraphPlan& plan);

}  // namespace thinbit
