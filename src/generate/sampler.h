// Picks the next token as transformers does: repetition penalty, temperature, top-k, top-p, min-p.
#pragma once

#include <span>
#include <vector>

#include "kernels/kernels.h"
#include "text/tokenizer.h"

namespace thinbit {

struct Sampling {
  double temperature = 0;  // 0 takes the likeliest token.
  int64_t top_k = 0;       // 0 keeps all.
  double top_p = 1;
  double min_p = 0;
  double repetition_penalty = 1;
  uint64_t seed = 0;
};

// The highest logit. Throws if any is not finite.
float highest_logit(const Kernels& kernels, std::span<const float> logits);

class Sampler {
 public:
  // Throws for a setting outside its range.
  Sampler(const Kernels& kernels, const Sampling& settings, int64_t vocabulary);

  // `history` is all the tokens so far, and may only grow from call to call. The draw depends on
  // the seed and its length alone. Changes the logits, and does not allocate.
  Token pick(std::span<float> logits, std::span<const Token> history);

 private:
  struct Candidate {
    float score;  // A logit, and later a weight.
    Token token;
  };

  void penalize(std::span<float> logits, std::span<const Token> history);
  void gather(std::span<const float> logits, float highest);
  void keep_top_p();
  double total_weight() const;

  const Kernels& kernels_;
  Sampling settings_;
  std::vector<Candidate> candidates_;
  std::vector<bool> is_seen_;
  std::vector<Token> seen_;
  size_t history_read_ = 0;
};

}  // namespace thinbit
