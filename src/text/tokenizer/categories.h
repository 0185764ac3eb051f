// The classes of characters in BERT's normalizer and pre-tokenizer and in StripAccents, and lower
// case. `tokenizers` takes each from another version of Unicode.
#pragma once

#include <string>

namespace thinbit::tokenizing {

// Control, format and private characters and U+FFFD, but not tabs and line ends.
bool is_unprintable(char32_t code);
bool is_ideograph(char32_t code);
// Includes the symbols of ASCII.
bool is_punctuation(char32_t code);
bool is_mark(char32_t code);
bool is_nonspacing_mark(char32_t code);

void append_lower_case(char32_t code, std::string& text);

}  // namespace thinbit::tokenizing
