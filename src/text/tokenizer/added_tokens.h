// The file's `added_tokens`: strings that are cut out of the text before the model sees it.
#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/component.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/vocabulary.h"

namespace thinbit::tokenizing {

struct AddedToken {
  Token id = 0;
  std::string text;  // As it is matched and decoded: normalized, if `normalized` is set.
  bool special = false;
  bool normalized = false;   // It is sought after the normalizer has run, not before.
  bool single_word = false;  // It does not match next to a word character.
  bool strips_left = false;  // It swallows the white space on that side.
  bool strips_right = false;
};

// Finds the leftmost, longest tokens in a text.
class TokenMatcher {
 public:
  TokenMatcher() = default;
  explicit TokenMatcher(std::vector<AddedToken> tokens);

  // Appends the tokens found to `tokens`, and in between calls `take_text` for the rest of the
  // text. See EncodeOptions for `literal`.
  void split(std::string_view text, std::span<const TextRange> literal, std::vector<Token>& tokens,
             const std::function<void(TextRange)>& take_text) const;

 private:
  const AddedToken* longest_prefix(std::string_view text) const;

  std::vector<AddedToken> tokens_;  // Sorted by text.
  std::bitset<256> first_bytes_;
};

struct AddedTokens {
  AddedTokens(const Component& root, const Vocabulary& vocabulary, const Normalizer& normalizer);

  std::map<Token, AddedToken> by_id;
  std::map<std::string, Token, std::less<>> by_spelling;
  TokenMatcher in_raw_text;
  TokenMatcher in_normalized_text;
  size_t longest_text = 0;
};

}  // namespace thinbit::tokenizing
