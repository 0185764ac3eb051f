#include "engine/evaluate.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/progress.h"
#include "generate/sampler.h"

namespace thinbit {
namespace {

constexpr int64_t prompt_tokens = window_tokens / 2;
// Logits are large, so only this many rows of them are held at once.
constexpr int64_t rows_at_once = 64;

struct Score {
  double loss = 0;
  double reference_loss = 0;
  double divergence = 0;
  double same_top = 0;
};

Score score(const Kernels& kernels, std::span<const float> logits, std::span<const float> reference,
            Token next) {
  const float peak = highest_logit(kernels, logits);
  const float reference_peak = highest_logit(kernels, reference);
  double total = 0;
  double reference_total = 0;
  double weighted_gap = 0;
  for (size_t i = 0; i < logits.size(); ++i) {
    const double weight = std::exp(reference[i] - reference_peak);
    total += std::exp(logits[i] - peak);
    reference_total += weight;
    weighted_gap += weight * (reference[i] - logits[i]);
  }
  const double normalizer = peak + std::log(total);
  const double reference_normalizer = reference_peak + std::log(reference_total);
  const auto top = std::ranges::find(reference, reference_peak) - reference.begin();
  return {normalizer - logits[next], reference_normalizer - reference[next],
          weighted_gap / reference_total + normalizer - reference_normalizer,
          logits[top] == peak ? 1.0 : 0.0};
}

class Reader {
 public:
  explicit Reader(const Model& model)
      : decoder_(model.decoder({prompt_tokens, rows_at_once})), stream_(decoder_->new_stream()) {}

  void start(std::span<const Token> prompt) {
    stream_.keep_prefix({});
    decoder_->run_in_chunks({&stream_, prompt, 0});
  }
  void read(std::span<const Token> tokens) {
    decoder_->run_in_chunks({&stream_, tokens, std::ssize(tokens), generated_phase});
  }
  std::span<const float> logits(int64_t row) const { return decoder_->logits(row); }

 private:
  std::unique_ptr<Decoder> decoder_;
  Stream stream_;
};

}  // namespace

Evaluation evaluate(const Model& model, const Model& reference, std::string_view text,
                    int64_t max_windows, Machine& machine) {
  const int64_t vocabulary = model.description().vocabulary;
  require(vocabulary == reference.description().vocabulary,
          "the model has a vocabulary of {}, but the reference has one of {}", vocabulary,
          reference.description().vocabulary);
  const Tokenizer tokenizer = Tokenizer::from_documents(model.documents());
  require(std::cmp_less_equal(tokenizer.size(), vocabulary),
          "the tokenizer has {} tokens, but the model only {}", tokenizer.size(), vocabulary);
  std::vector<Token> tokens = tokenizer.encode(text, {.add_special_tokens = true});
  // A model that expects BOS gets it at the start of every window.
  const std::vector<Token> added = tokenizer.encode("", {.add_special_tokens = true});
  const int64_t windows = std::min(max_windows, std::ssize(tokens) / window_tokens);
  require(windows > 0, "the text has {} tokens, and a window needs {}", tokens.size(),
          window_tokens);

  Reader tested(model);
  Reader trusted(reference);
  Progress progress("Evaluating", windows);
  Score sum;
  std::array<Score, rows_at_once> scores;
  for (int64_t index = 0; index < windows; ++index) {
    const auto window = std::span(tokens).subspan(index * window_tokens, window_tokens);
    if (!added.empty() && added[0] == tokens[0]) window[0] = added[0];
    tested.start(window.first(prompt_tokens));
    trusted.start(window.first(prompt_tokens));
    for (int64_t first = prompt_tokens; first < window_tokens - 1; first += rows_at_once) {
      const auto part = window.subspan(first, std::min(rows_at_once, window_tokens - 1 - first));
      tested.read(part);
      trusted.read(part);
      machine.pool.for_each(static_cast<int>(part.size()), [&](int row, int /*thread*/) {
        scores[row] = score(machine.kernels, tested.logits(row), trusted.logits(row),
                            window[first + row + 1]);
      });
      for (const Score& row : std::span(scores).first(part.size())) {
        sum.loss += row.loss;
        sum.reference_loss += row.reference_loss;
        sum.divergence += row.divergence;
        sum.same_top += row.same_top;
      }
    }
    progress.update(index + 1);
  }
  const int64_t scored = windows * (window_tokens - 1 - prompt_tokens);
  const auto count = static_cast<double>(scored);
  return {std::exp(sum.loss / count),
          std::exp(sum.reference_loss / count),
          std::max(sum.divergence / count, 0.0),
          sum.same_top / count,
          windows,
          scored};
}

}  // namespace thinbit
