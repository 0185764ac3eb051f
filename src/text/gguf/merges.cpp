#include "text/gguf/merges.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// A piece is looked up once for each of its characters.
constexpr size_t max_piece_bytes = 1024;

// Empty if the scores order nothing, as in a file that was converted from tokenizer.json alone.
std::vector<uint32_t> ranks_by_score(const GgufHeader& header, Token count) {
  const std::vector<double> scores = header.list<double>("tokenizer.ggml.scores");
  if (std::ranges::adjacent_find(scores, std::not_equal_to()) == scores.end()) return {};
  require(std::ssize(scores) >= count &&
              std::ranges::none_of(scores, [](double score) { return std::isnan(score); }),
          "tokenizer.ggml.scores must hold a number for each of the {} tokens", count);
  std::vector<double> sorted = scores;
  std::ranges::sort(sorted, std::greater());
  std::vector<uint32_t> ranks(count);
  for (Token token = 0; token < count; ++token) {
    ranks[token] = std::ranges::lower_bound(sorted, scores[token], std::greater()) - sorted.begin();
  }
  return ranks;
}

void add_cuts(Token piece, uint32_t rank, const Vocabulary& vocabulary,
              std::vector<Merge>& merges) {
  const std::string_view spelling = vocabulary.spelling(piece);
  require(spelling.size() <= max_piece_bytes, "token {} has {} bytes, and the limit is {}", piece,
          spelling.size(), max_piece_bytes);
  for (size_t cut = 1; cut < spelling.size(); ++cut) {
    if (is_continuation(spelling[cut])) continue;
    const std::optional<Token> left = vocabulary.find(spelling.substr(0, cut));
    if (!left) continue;
    const std::optional<Token> right = vocabulary.find(spelling.substr(cut));
    if (right) merges.push_back({*left, *right, piece, rank});
  }
}

}  // namespace

std::vector<Merge> listed_merges(const GgufHeader& header, const Vocabulary& vocabulary) {
  require(header.has("tokenizer.ggml.merges"), "tokenizer.ggml.merges is missing");
  MergeList merges;
  for (const std::string_view line : header.list<std::string_view>("tokenizer.ggml.merges")) {
    require(merges.add_line(line), "'{:.200}' in tokenizer.ggml.merges is not two tokens", line);
  }
  return merges.resolve(vocabulary);
}

std::vector<Merge> scored_merges(const GgufHeader& header, const GgufTokens& tokens,
                                 const Vocabulary& vocabulary) {
  const std::vector<uint32_t> ranks = ranks_by_score(header, tokens.count());
  if (ranks.empty() && header.has("tokenizer.ggml.merges")) {
    return listed_merges(header, vocabulary);
  }
  std::vector<Merge> merges;
  for (Token token = 0; token < tokens.count(); ++token) {
    const TokenType type = tokens.type(token);
    if (type != TokenType::normal && type != TokenType::user_defined) continue;
    // Training numbers the pieces in the order of their scores.
    add_cuts(token, ranks.empty() ? token : ranks[token], vocabulary, merges);
  }
  return merges;
}

}  // namespace thinbit::tokenizing
