// UTF-8 and the few Unicode properties that the tokenizer needs.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace thinbit::tokenizing {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // in bytes
};

struct CodeRange {
  char32_t first = 0;
  char32_t last = 0;
};

// `ranges` is sorted.
bool contains(std::span<const CodeRange> ranges, char32_t code);

constexpr bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
constexpr bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

// The length of the longest prefix that is valid UTF-8.
size_t valid_utf8_length(std::string_view text);

// The text must not be empty. The length is 0 if it does not begin with a valid character.
Character first_character(std::string_view text);

// The text must be valid and not empty.
Character last_character(std::string_view text);
size_t first_grapheme_length(std::string_view text);

void append_utf8(char32_t code, std::string& text);

// Appends `text` with `to` in place of each `from`, which must not be empty.
void append_replaced(std::string_view text, std::string_view from, std::string_view to,
                     std::string& result);

bool is_white_space(char32_t code);

// The other end of the white space that is next to `position` in valid text.
size_t skip_space_backward(std::string_view text, size_t position, size_t limit);
size_t skip_space_forward(std::string_view text, size_t position);

// Whether \w matches it, as Unicode Technical Standard 18 defines that.
bool is_word_character(char32_t code);

struct NormalForm {
  bool composed;    // NFC or NFKC
  bool compatible;  // NFKC or NFKD
};

// The text must be valid.
std::string to_normal_form(std::string_view text, NormalForm form);

}  // namespace thinbit::tokenizing
