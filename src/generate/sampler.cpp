#include "generate/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace thinbit {
namespace {

// A million tokens this far below the best, after the temperature, weigh 1e-7 of it together.
constexpr double negligible = 30;

constexpr auto likelier = [](const auto& a, const auto& b) {
  return a.score > b.score || (a.score == b.score && a.token < b.token);
};

// SplitMix64's output function.
uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

double uniform(uint64_t seed, uint64_t position) {
  return static_cast<double>(mix(mix(seed) + (position + 1) * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

}  // namespace

float highest_logit(const Kernels& kernels, std::span<const float> logits) {
  const float highest = kernels.maximum(logits.data(), std::ssize(logits));
  require(std::isfinite(highest), "the model's logits are not finite: its activations overflowed");
  return highest;
}

Sampler::Sampler(const Kernels& kernels, const Sampling& settings, int64_t vocabulary)
    : kernels_(kernels), settings_(settings), is_seen_(vocabulary) {
  const auto check = [](const char* name, double value, double low, double high) {
    require(value >= low && value <= high, "{} must be from {} to {}, not {}", name, low, high,
            value);
  };
  check("temperature", settings.temperature, 0, 1e6);
  check("top-k", static_cast<double>(settings.top_k), 0, 1e9);
  check("top-p", settings.top_p, 0, 1);
  check("min-p", settings.min_p, 0, 1);
  check("the repetition penalty", settings.repetition_penalty, 0.01, 100);
  candidates_.reserve(vocabulary);
  seen_.reserve(vocabulary);
}

Token Sampler::pick(std::span<float> logits, std::span<const Token> history) {
  if (settings_.repetition_penalty != 1) penalize(logits, history);
  const float highest = highest_logit(kernels_, logits);
  if (settings_.temperature == 0) {
    return static_cast<Token>(std::ranges::find(logits, highest) - logits.begin());
  }
  gather(logits, highest);
  for (Candidate& candidate : candidates_) {
    candidate.score =
        std::exp(static_cast<float>((candidate.score - highest) / settings_.temperature));
  }
  if (settings_.top_p < 1) keep_top_p();
  std::erase_if(candidates_, [&](const Candidate& each) { return each.score < settings_.min_p; });

  double left = uniform(settings_.seed, history.size()) * total_weight();
  for (const Candidate& candidate : candidates_) {
    left -= candidate.score;
    if (left < 0) return candidate.token;
  }
  return candidates_.back().token;
}

void Sampler::penalize(std::span<float> logits, std::span<const Token> history) {
  for (; history_read_ < history.size(); ++history_read_) {
    const Token token = history[history_read_];
    if (!is_seen_[token]) seen_.push_back(token);
    is_seen_[token] = true;
  }
  const auto penalty = static_cast<float>(settings_.repetition_penalty);
  for (const Token token : seen_) {
    logits[token] = logits[token] > 0 ? logits[token] / penalty : logits[token] * penalty;
  }
}

void Sampler::gather(std::span<const float> logits, float highest) {
  const size_t limit = settings_.top_k > 0 ? settings_.top_k : logits.size();
  auto floor = static_cast<float>(highest - negligible * settings_.temperature);
  const auto keep_best = [&] {
    const auto last = candidates_.begin() + static_cast<int64_t>(limit) - 1;
    std::ranges::nth_element(candidates_, last, likelier);
    floor = last->score;
    candidates_.resize(limit);
  };
  candidates_.clear();
  for (size_t token = 0; token < logits.size(); ++token) {
    if (logits[token] < floor) continue;
    candidates_.push_back({logits[token], static_cast<Token>(token)});
    if (candidates_.size() == 2 * limit) keep_best();
  }
  if (candidates_.size() > limit) keep_best();
  // The order after nth_element is the library's choice, and a draw must not depend on that.
  if (limit < logits.size()) std::ranges::sort(candidates_, likelier);
}

void Sampler::keep_top_p() {
  const double total = total_weight();
  // All that are below this weigh less than the excluded tail together, so they need no sorting.
  const double floor =
      std::min(1.0, (1 - settings_.top_p) * total / static_cast<double>(candidates_.size()));
  std::erase_if(candidates_, [&](const Candidate& each) { return each.score < floor; });
  std::ranges::sort(candidates_, likelier);
  double sum = 0;
  size_t kept = 0;
  do {
    sum += candidates_[kept++].score;
  } while (kept < candidates_.size() && sum < settings_.top_p * total);
  candidates_.resize(kept);
}

double Sampler::total_weight() const {
  double total = 0;
  for (const Candidate& candidate : candidates_) total += candidate.score;
  return total;
}

}  // namespace thinbit
