// A graph with its plan, as QDQ ONNX for other runtimes.
#pragma once

#include "engine/graph_model.h"

namespace thinbit {

// The inputs may have any shape that the model takes.
std::string export_qdq(GraphModel& model, const Arrays& inputs);

}  // namespace thinbit
