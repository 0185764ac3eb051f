#include "text/tokenizer/unigram.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// How far below the lowest score an unknown character is.
constexpr double unknown_penalty = 10;

}  // namespace

Unigram::Unigram(const Component& settings, Vocabulary vocabulary, std::vector<double> scores)
    : Model(std::move(vocabulary)), scores_(std::move(scores)) {
  require(scores_.size() == vocabulary_.id_limit(), "each token of model.vocab must have a score");
  if (settings.flag("byte_fallback", false)) settings.refuse("byte_fallback");
  const double unknown = settings.number("unk_id");
  require(unknown >= 0 && unknown < static_cast<double>(scores_.size()),
          "model.unk_id is {}, which is not in the vocabulary", unknown);
  unknown_ = static_cast<Token>(unknown);
  unknown_score_ = std::ranges::min(scores_) - unknown_penalty;
}

Model::Encoder Unigram::encoder(std::vector<Token>& tokens) const {
  return [this, &tokens, paths = std::vector<Path>()](std::string_view word) mutable {
    find_paths(word, paths);
    const auto earlier = std::ssize(tokens);
    for (size_t end = word.size(); end > 0; end -= paths[end].length) {
      const bool precedes_unknown = end < word.size() && tokens.back() == unknown_;
      if (paths[end].token != unknown_ || !precedes_unknown) tokens.push_back(paths[end].token);
    }
    std::reverse(tokens.begin() + earlier, tokens.end());
  };
}

// Viterbi's algorithm. Among equal sums, the longest last piece wins.
void Unigram::find_paths(std::string_view word, std::vector<Path>& paths) const {
  paths.assign(word.size() + 1, {});
  for (size_t begin = 0; begin < word.size();) {
    const auto offer = [&](size_t length, Token token, double score) {
      const Path path{paths[begin].score + score, static_cast<uint32_t>(length), token};
      Path& best = paths[begin + length];
      if (best.length == 0 || path.score > best.score) best = path;
    };
    const std::string_view rest = word.substr(begin);
    const size_t first = first_character(rest).length;
    const size_t longest = std::clamp(vocabulary_.longest_spelling(), first, rest.size());
    for (size_t length = first; length <= longest; ++length) {
      if (length < rest.size() && is_continuation(rest[length])) continue;
      if (const std::optional<Token> token = vocabulary_.find(rest.substr(0, length))) {
        offer(length, *token, scores_[*token]);
      } else if (length == first) {
        offer(length, unknown_, unknown_score_);
      }
    }
    begin += first;
  }
}

}  // namespace thinbit::tokenizing
