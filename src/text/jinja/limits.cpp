#include "text/jinja/limits.h"

#include "base/error.h"

namespace thinbit::jinja {
namespace {

constexpr size_t unlimited = SIZE_MAX;
thread_local size_t steps_left = unlimited;

}  // namespace

StepBudget::StepBudget() { steps_left = max_steps; }
StepBudget::~StepBudget() { steps_left = unlimited; }

void spend(size_t steps) {
  if (steps > steps_left) fail("rendering takes more than {} steps", max_steps);
  steps_left -= steps;
}

Level::Level(int& depth, int limit, const char* what) : depth_(depth) {
  if (depth >= limit) fail("{} more than {} levels deep", what, limit);
  ++depth;
}

}  // namespace thinbit::jinja
