// Code points, classified and cased as Python's str does it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace thinbit::jinja {

// Reads the code point at `offset` and moves past it. Throws unless the bytes are UTF-8.
char32_t next_character(std::string_view bytes, size_t& offset);
// Reads the code point that ends at `offset` and moves to its start.
char32_t previous_character(std::string_view bytes, size_t& offset);
void append_character(std::string& bytes, char32_t character);
void require_utf8(std::string_view bytes);

constexpr bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }
constexpr bool is_ascii_digit(char32_t character) { return character >= '0' && character <= '9'; }

bool is_space(char32_t character);
bool is_line_break(char32_t character);
bool is_printable(char32_t character);
bool is_letter(char32_t character);
bool is_decimal(char32_t character);
bool is_cased(char32_t character);

// The first offset from `offset` on that does not hold white space.
size_t skip_spaces(std::string_view bytes, size_t offset);
// The size without trailing white space.
size_t trimmed_size(std::string_view bytes);

enum class Case : uint8_t { lower, upper, title };

// Appends the character at `offset` of `bytes` in another case. That may take several characters
// (ß is SS), and may depend on its neighbours (Σ is ς at the end of a word).
void append_in_case(std::string& out, std::string_view bytes, size_t offset, Case target);

}  // namespace thinbit::jinja
