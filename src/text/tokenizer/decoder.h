// The file's `decoder`: a token's spelling to its bytes. Only pipelines that can work token by
// token are accepted.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/tokenizer/component.h"

namespace thinbit::tokenizing {

class Decoder {
 public:
  explicit Decoder(const Component& root);

  // Appends at most one byte more than the spelling has. They need not be whole characters.
  void append(std::string_view spelling, bool begins_text, std::string& bytes) const;

 private:
  std::optional<std::string> continuation_;  // WordPiece's prefix, which stands for no space.
  bool cleans_up_ = false;
  bool byte_level_ = false;
  bool byte_fallback_ = false;
  std::string space_;                 // The character that stands for a space, if any.
  bool separates_ = false;            // Tokens are joined by spaces.
  bool drops_first_spaces_ = false;   // The first token loses every `space_`.
  bool drops_leading_space_ = false;  // The text loses one space at its beginning.
};

}  // namespace thinbit::tokenizing
