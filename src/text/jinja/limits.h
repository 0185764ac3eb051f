// What a template may use. Templates come with downloaded models, so none may hang the program,
// exhaust its memory or overflow its stack.
#pragma once

#include <cstddef>
#include <cstdint>

namespace thinbit::jinja {

inline constexpr size_t max_source_bytes = size_t{1} << 20;
inline constexpr size_t max_text_bytes = size_t{64} << 20;
inline constexpr int max_syntax_depth = 100;
inline constexpr int max_value_depth = 256;
inline constexpr int max_evaluation_depth = 1000;
inline constexpr int64_t max_range_length = 100'000;  // as in Jinja's sandbox
inline constexpr size_t max_steps = 50'000'000;
// Allocating costs steps too, so the one limit bounds both time and memory.
inline constexpr size_t bytes_per_step = 16;

// While one exists, its thread's work counts against max_steps. The count belongs to the thread so
// that every operation on values can pay without being handed the interpreter.
class StepBudget {
 public:
  StepBudget();
  ~StepBudget();
  StepBudget(const StepBudget&) = delete;
  StepBudget& operator=(const StepBudget&) = delete;
};

void spend(size_t steps);
inline void spend_bytes(size_t bytes) { spend(1 + (bytes / bytes_per_step)); }

// One level of a recursion, counted in `depth`.
class Level {
 public:
  Level(int& depth, int limit, const char* what);
  ~Level() { --depth_; }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;

 private:
  int& depth_;
};

}  // namespace thinbit::jinja
