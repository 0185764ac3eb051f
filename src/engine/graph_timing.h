// Times a graph.
#pragma once

#include "engine/graph_program.h"

namespace thinbit {

// The median of so many runs, from arrays to arrays. With 0, it runs for half a second.
double latency_of(GraphProgram& program, const Arrays& inputs, int64_t repeat = 0);

struct StepTime {
  std::string op;     // With its attributes.
  std::string layer;  // Empty unless it is one. Merged layers have the first one's name.
  OpTotals totals;
};

// Each step by itself, in order: the median of a few runs.
std::vector<StepTime> time_steps(GraphProgram& program, const Arrays& inputs);

}  // namespace thinbit
