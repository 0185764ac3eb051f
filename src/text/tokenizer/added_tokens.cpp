#include "text/tokenizer/added_tokens.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// A search may read this far from every byte of the text.
constexpr size_t max_token_bytes = 1024;

bool overlaps(std::span<const TextRange> ranges, TextRange at) {
  auto range = std::ranges::upper_bound(ranges, at.begin, {}, &TextRange::end);
  while (range != ranges.end() && range->begin == range->end && range->begin < at.end) ++range;
  return range != ranges.end() && range->begin < at.end;
}

bool is_allowed(const AddedToken& token, std::string_view text, TextRange at,
                std::span<const TextRange> literal) {
  if (token.special && overlaps(literal, at)) return false;
  if (!token.single_word) return true;
  return (at.begin == 0 || !is_word_character(last_character(text.substr(0, at.begin)).code)) &&
         (at.end == text.size() || !is_word_character(first_character(text.substr(at.end)).code));
}

}  // namespace

TokenMatcher::TokenMatcher(std::vector<AddedToken> tokens) : tokens_(std::move(tokens)) {
  // The normalizer may have left nothing of a token.
  std::erase_if(tokens_, [](const AddedToken& token) { return token.text.empty(); });
  std::ranges::sort(tokens_, {}, &AddedToken::text);
  for (const AddedToken& token : tokens_) first_bytes_.set(static_cast<uint8_t>(token.text[0]));
}

const AddedToken* TokenMatcher::longest_prefix(std::string_view text) const {
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  const AddedToken* longest = nullptr;
  // The tokens that go on after the first `length` bytes of the text.
  std::span<const AddedToken> candidates = tokens_;
  for (size_t length = 0; length < text.size() && !candidates.empty(); ++length) {
    const auto byte_of = [&](const AddedToken& token) -> uint8_t { return token.text[length]; };
    const auto byte = static_cast<uint8_t>(text[length]);
    candidates = {std::ranges::lower_bound(candidates, byte, {}, byte_of),
                  std::ranges::upper_bound(candidates, byte, {}, byte_of)};
    while (!candidates.empty() && candidates.front().text.size() == length + 1) {
      longest = &candidates.front();
      candidates = candidates.subspan(1);
    }
  }
  return longest;
}

void TokenMatcher::split(std::string_view text, std::span<const TextRange> literal,
                         std::vector<Token>& tokens,
                         const std::function<void(TextRange)>& take_text) const {
  size_t taken = 0;
  size_t space_end = 0;  // Remembered, so that a run of white space is read once.
  for (size_t position = 0; position < text.size();) {
    const AddedToken* token = longest_prefix(text.substr(position));
    if (token == nullptr) {
      ++position;
      continue;
    }
    TextRange at{position, position + token->text.size()};
    position = at.end;
    if (!is_allowed(*token, text, at, literal)) continue;
    if (token->strips_left) at.begin = std::max(skip_space_backward(text, at.begin, taken), taken);
    if (token->strips_right)
      at.end = space_end = skip_space_forward(text, std::max(at.end, space_end));
    if (at.begin > taken) take_text({taken, at.begin});
    if (at.end > at.begin) tokens.push_back(token->id);
    taken = at.end;
  }
  if (taken < text.size()) take_text({taken, text.size()});
}

AddedTokens::AddedTokens(const Component& root, const Vocabulary& vocabulary,
                         const Normalizer& normalizer) {
  if (!root.has("added_tokens")) return;
  // `tokenizers` ignores the ids in the file, and numbers new tokens in order.
  auto next_id = static_cast<Token>(vocabulary.count());
  for (const Component& entry : root.objects("added_tokens")) {
    const std::string spelling = entry.text("content");
    if (spelling.empty()) continue;
    require(spelling.size() <= max_token_bytes, "an added token has {} bytes, and the limit is {}",
            spelling.size(), max_token_bytes);
    const auto [place, is_new] = by_spelling.try_emplace(spelling);
    if (is_new) {
      const std::optional<Token> known = vocabulary.find(spelling);
      place->second = known ? *known : next_id++;
    }
    AddedToken& token = by_id[place->second];
    token = {.id = place->second,
             .text = spelling,
             .special = entry.flag("special") || token.special,
             .normalized = entry.flag("normalized"),
             .single_word = entry.flag("single_word"),
             .strips_left = entry.flag("lstrip"),
             .strips_right = entry.flag("rstrip")};
    std::vector<TextRange> no_ranges;
    if (token.normalized) token.text = normalizer.apply(spelling, no_ranges);
    longest_text = std::max(longest_text, token.text.size());
  }
  std::vector<AddedToken> raw;
  std::vector<AddedToken> normalized;
  for (const auto& [id, token] : by_id) (token.normalized ? normalized : raw).push_back(token);
  in_raw_text = TokenMatcher(std::move(raw));
  in_normalized_text = TokenMatcher(std::move(normalized));
}

}  // namespace thinbit::tokenizing
