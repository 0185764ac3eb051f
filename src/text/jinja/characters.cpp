#include "text/jinja/characters.h"

#include <utf8proc.h>

#include <array>

#include "base/error.h"

namespace thinbit::jinja {
namespace {

utf8proc_int32_t code(char32_t character) { return static_cast<utf8proc_int32_t>(character); }

bool in_categories(char32_t character, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(code(character));
  return category >= first && category <= last;
}

bool is_case_ignorable(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(code(character));
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
         category == UTF8PROC_CATEGORY_SK ||
         std::u32string_view(U"'.:^`\u00B7\u0387\u2018\u2019").contains(character);
}

// Whether the letter in [begin, end) follows a cased letter and precedes none.
bool ends_word(std::string_view bytes, size_t begin, size_t end) {
  char32_t before = U'.';
  while (begin > 0 && is_case_ignorable(before)) before = previous_character(bytes, begin);
  char32_t after = U'.';
  while (end < bytes.size() && is_case_ignorable(after)) after = next_character(bytes, end);
  return is_cased(before) && !is_cased(after);
}

// utf8proc maps cases one to one. The letters that grow are those that case folding expands.
void append_raised(std::string& out, char32_t character, Case target) {
  std::array<utf8proc_int32_t, 4> folded{};
  int boundary = 0;
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      code(character), folded.data(), folded.size(), UTF8PROC_CASEFOLD, &boundary);
  const auto raise = target == Case::upper ? utf8proc_toupper : utf8proc_totitle;
  const auto raised = static_cast<char32_t>(raise(code(character)));
  const bool has_title_form =
      target == Case::title && in_categories(raised, UTF8PROC_CATEGORY_LT, UTF8PROC_CATEGORY_LT);
  if (count < 2 || has_title_form ||
      in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU)) {
    append_character(out, raised);
    return;
  }
  bool seen_letter = false;
  for (utf8proc_ssize_t i = 0; i < count; ++i) {
    auto part = static_cast<char32_t>(folded.at(i));
    if (target == Case::upper || !seen_letter) {
      part = static_cast<char32_t>(raise(code(part)));
    } else if (part == U'ι') {
      part = U'\u0345';  // the iota was a subscript, and stays one
    }
    seen_letter = seen_letter || is_cased(part);
    append_character(out, part);
  }
}

}  // namespace

char32_t next_character(std::string_view bytes, size_t& offset) {
  if (static_cast<uint8_t>(bytes[offset]) < 0x80) return static_cast<char32_t>(bytes[offset++]);
  utf8proc_int32_t character = 0;
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data() + offset),
                       static_cast<utf8proc_ssize_t>(bytes.size() - offset), &character);
  if (size <= 0) fail("byte {} is not UTF-8", offset);
  offset += static_cast<size_t>(size);
  return static_cast<char32_t>(character);
}

char32_t previous_character(std::string_view bytes, size_t& offset) {
  --offset;
  while (offset > 0 && !starts_character(bytes[offset])) --offset;
  size_t start = offset;
  return next_character(bytes, start);
}

void append_character(std::string& bytes, char32_t character) {
  if (!utf8proc_codepoint_valid(code(character))) {
    fail("U+{:X} is not a character", static_cast<uint32_t>(character));
  }
  std::array<utf8proc_uint8_t, 4> encoded{};
  const utf8proc_ssize_t size = utf8proc_encode_char(code(character), encoded.data());
  bytes.append(reinterpret_cast<const char*>(encoded.data()), static_cast<size_t>(size));
}

void require_utf8(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size();) next_character(bytes, offset);
}

bool is_space(char32_t character) {
  return character == '\t' || character == 0x1F || is_line_break(character) ||
         in_categories(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZS);
}

bool is_line_break(char32_t character) {
  return (character >= '\n' && character <= '\r') || (character >= 0x1C && character <= 0x1E) ||
         character == 0x85 || character == 0x2028 || character == 0x2029;
}

bool is_printable(char32_t character) {
  return character == ' ' || in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

bool is_letter(char32_t character) {
  return in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool is_decimal(char32_t character) {
  return in_categories(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND);
}

bool is_cased(char32_t character) {
  return in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT) ||
         character == U'ª' || character == U'º' ||
         utf8proc_tolower(code(character)) != utf8proc_toupper(code(character));
}

size_t skip_spaces(std::string_view bytes, size_t offset) {
  size_t next = offset;
  while (next < bytes.size() && is_space(next_character(bytes, next))) offset = next;
  return offset;
}

size_t trimmed_size(std::string_view bytes) {
  size_t size = bytes.size();
  size_t previous = size;
  while (previous > 0 && is_space(previous_character(bytes, previous))) size = previous;
  return size;
}

void append_in_case(std::string& out, std::string_view bytes, size_t offset, Case target) {
  size_t end = offset;
  const char32_t character = next_character(bytes, end);
  if (target != Case::lower) {
    append_raised(out, character, target);
  } else if (character == U'İ') {
    out += "i\u0307";
  } else if (character == U'Σ' && ends_word(bytes, offset, end)) {
    out += "ς";
  } else {
    append_character(out, static_cast<char32_t>(utf8proc_tolower(code(character))));
  }
}

}  // namespace thinbit::jinja
