// Times a model on fixed token ids. As in llama-bench, each phase starts from `depth` tokens of
// context, and nothing is sampled.
#pragma once

#include "engine/model.h"

namespace thinbit {

struct BenchmarkOptions {
  int64_t prompt = 512;
  int64_t generate = 64;
  int64_t depth = 0;
  int64_t streams = 1;  // Sequences that generate together.
  int64_t chunk = 0;    // 0 takes the model's.
  int64_t repeat = 3;
  bool profile = false;
};

// All zero for a phase that was skipped.
struct PhaseResult {
  double tokens_per_s = 0;  // The median of the repeats, over all streams.
  double bytes_per_s = 0;   // Of the weights, scales and cache that the phase must read.
  Profile profile;          // Of one more repeat, if asked for.
};

struct BenchmarkResult {
  PhaseResult prefill;
  PhaseResult decode;
};

BenchmarkResult benchmark(const Model& model, const BenchmarkOptions& options);

}  // namespace thinbit
