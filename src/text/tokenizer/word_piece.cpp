#include "text/tokenizer/word_piece.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {

WordPiece::WordPiece(const Component& settings, Vocabulary vocabulary)
    : Model(std::move(vocabulary)),
      prefix_(settings.text("continuing_subword_prefix")),
      max_characters_(settings.number("max_input_chars_per_word")),
      unknown_(vocabulary_.find(settings.text("unk_token"))) {}

Model::Encoder WordPiece::encoder(std::vector<Token>& tokens) const {
  return [this, &tokens](std::string_view word) {
    const size_t earlier = tokens.size();
    const auto characters = std::ranges::count_if(word, std::not_fn(is_continuation));
    if (static_cast<double>(characters) <= max_characters_ && append_pieces(word, tokens)) return;
    require(unknown_.has_value(), "the tokenizer has no tokens for '{:.40}', nor for its unk_token",
            word);
    tokens.resize(earlier);
    tokens.push_back(*unknown_);
  };
}

bool WordPiece::append_pieces(std::string_view word, std::vector<Token>& tokens) const {
  std::string piece;
  for (std::string_view prefix; !word.empty(); prefix = prefix_) {
    piece.assign(prefix).append(word, 0, vocabulary_.longest_spelling());
    std::optional<Token> token;
    while (piece.size() > prefix.size() && !(token = vocabulary_.find(piece))) piece.pop_back();
    if (!token) return false;
    tokens.push_back(*token);
    word.remove_prefix(piece.size() - prefix.size());
  }
  return true;
}

}  // namespace thinbit::tokenizing
