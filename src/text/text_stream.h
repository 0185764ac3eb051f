// Turns generated tokens into text as they come, and ends it at the first stop string.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"

namespace thinbit {

// Every piece is valid UTF-8, and stays readable until the next call. Only the constructor
// allocates.
class TextStream {
 public:
  // `continues_text` says that the tokens follow earlier text, so that the leading space which a
  // SentencePiece decoder drops is kept.
  TextStream(const Tokenizer& tokenizer, std::vector<std::string> stop_strings,
             bool continues_text);
  TextStream(TextStream&&) noexcept;
  TextStream& operator=(TextStream&&) noexcept;
  ~TextStream();

  // The text that this token settles. Part of a character or of a stop string is held back.
  // Special tokens and ids outside the vocabulary have no text.
  std::string_view push(Token token);

  // The text still held back. Call it once, after the last token.
  std::string_view finish();

  // Whether a stop string came. The text ends before the first one to be complete, and later
  // tokens are ignored.
  bool stopped() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thinbit
