#include "engine/graph_timing.h"

#include "base/statistics.h"
#include "base/stopwatch.h"

namespace thinbit {

double latency_of(GraphProgram& program, const Arrays& inputs, int64_t repeat) {
  program.run(inputs);
  std::vector<double> times;
  const Stopwatch all;
  while (repeat > 0 ? std::ssize(times) < repeat
                    : times.size() < 3 || (all.seconds() < 0.5 && times.size() < 10000)) {
    const Stopwatch clock;
    program.run(inputs);
    times.push_back(clock.seconds());
  }
  return median(times);
}

std::vector<StepTime> time_steps(GraphProgram& program, const Arrays& inputs) {
  std::vector<StepTime> steps;
  program.run(inputs, [&](const StepReport& step) {
    const auto layer = Layer::at(step.node);
    steps.push_back({title_of(*step.node.op), layer ? layer->name : "", step.totals});
  });
  std::vector<std::vector<double>> times(steps.size());
  for (int round = 0; round < 7; ++round) {
    size_t index = 0;
    program.run(inputs,
                [&](const StepReport& step) { times[index++].push_back(step.totals.seconds); });
  }
  for (size_t i = 0; i < steps.size(); ++i) steps[i].totals.seconds = median(times[i]);
  return steps;
}

}  // namespace thinbit
