// Says what a model's precision costs, against a reference, on a text.
#pragma once

#include <string_view>

#include "engine/model.h"

namespace thinbit {

// The first half of a window is the prompt, and the tokens that follow its second half are scored.
inline constexpr int64_t window_tokens = 512;

struct Evaluation {
  double perplexity = 0;
  double reference_perplexity = 0;
  double kl_divergence = 0;  // The mean, in nats, of the model from the reference.
  double same_top = 0;       // The share of positions where both find the same token likeliest.
  int64_t windows = 0;
  int64_t scored_tokens = 0;
};

// Uses the model's tokenizer, and at most `max_windows` whole windows from the start of the text.
Evaluation evaluate(const Model& model, const Model& reference, std::string_view text,
                    int64_t max_windows, Machine& machine);

}  // namespace thinbit
