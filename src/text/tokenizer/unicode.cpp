#include "text/tokenizer/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <vector>

namespace thinbit::tokenizing {
namespace {

constexpr auto white_space = std::to_array<CodeRange>({{0x9, 0xD},
                                                       {0x20, 0x20},
                                                       {0x85, 0x85},
                                                       {0xA0, 0xA0},
                                                       {0x1680, 0x1680},
                                                       {0x2000, 0x200A},
                                                       {0x2028, 0x2029},
                                                       {0x202F, 0x202F},
                                                       {0x205F, 0x205F},
                                                       {0x3000, 0x3000}});

// The joiners, and the circled and squared letters.
constexpr auto other_word_characters = std::to_array<CodeRange>({{0x200C, 0x200D},
                                                                 {0x24B6, 0x24E9},
                                                                 {0x1F130, 0x1F149},
                                                                 {0x1F150, 0x1F169},
                                                                 {0x1F170, 0x1F189}});

// `tokenizers` normalizes by an old Unicode, so it leaves these later characters as they are.
// U+11A7 is here because utf8proc 2.8 wrongly drops it after a Hangul syllable.
constexpr auto never_normalized = std::to_array<CodeRange>(
    {{0x7FD, 0x7FD},     {0x897, 0x89F},     {0x8CA, 0x8D3},     {0x9FE, 0x9FE},
     {0xC3C, 0xC3C},     {0xD3B, 0xD3C},     {0xEBA, 0xEBA},     {0x11A7, 0x11A7},
     {0x1715, 0x1715},   {0x1ABF, 0x1AFF},   {0x1DF6, 0x1DFA},   {0x32FF, 0x32FF},
     {0xA7F1, 0xA7F4},   {0xA82C, 0xA82C},   {0xAB69, 0xAB69},   {0x105C0, 0x105FF},
     {0x10780, 0x107BF}, {0x10D00, 0x10FFF}, {0x11070, 0x11070}, {0x1133B, 0x1133B},
     {0x11380, 0x113FF}, {0x1145E, 0x1145E}, {0x11800, 0x11AAF}, {0x11D00, 0x11FFF},
     {0x16100, 0x1613F}, {0x16D40, 0x16D7F}, {0x16FF0, 0x16FF1}, {0x1CCD6, 0x1CCF9},
     {0x1E030, 0x1E7FF}, {0x1F16C, 0x1F16C}, {0x1FBF0, 0x1FBF9}});

int combining_class(int32_t code) { return utf8proc_get_property(code)->combining_class; }

// A stable sort by combining class. libstdc++ 12's std::stable_sort makes clang warn.
void sort_marks(std::span<int32_t> marks) {
  std::vector<std::tuple<int, size_t, int32_t>> keys;
  for (const int32_t mark : marks) keys.emplace_back(combining_class(mark), keys.size(), mark);
  std::sort(keys.begin(), keys.end());
  for (size_t at = 0; at < marks.size(); ++at) marks[at] = std::get<2>(keys[at]);
}

// Moves decomposed characters to the text, in canonical order. utf8proc_NFC is of no
// use: it stops at NUL, and sorts a run of marks in quadratic time.
void flush(std::vector<int32_t>& codes, NormalForm form, std::string& text) {
  for (auto run = codes.begin(); run != codes.end();) {
    run = std::find_if(run, codes.end(), combining_class);
    const auto end = std::find_if_not(run, codes.end(), combining_class);
    if (end - run > 1) sort_marks({run, end});
    run = end;
  }
  if (form.composed) {
    codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes),
                                          utf8proc_option_t(UTF8PROC_COMPOSE | UTF8PROC_STABLE)));
  }
  for (const int32_t code : codes) append_utf8(code, text);
  codes.clear();
}

}  // namespace

bool contains(std::span<const CodeRange> ranges, char32_t code) {
  const auto range = std::ranges::lower_bound(ranges, code, {}, &CodeRange::last);
  return range != ranges.end() && range->first <= code;
}

size_t valid_utf8_length(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    const size_t length = first_character(text.substr(at)).length;
    if (length == 0) break;
    at += length;
  }
  return at;
}

Character first_character(std::string_view text) {
  if (is_ascii(text.front())) return {static_cast<char32_t>(text.front()), 1};
  int32_t code = 0;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  if (length < 0) return {};
  return {static_cast<char32_t>(code), static_cast<size_t>(length)};
}

Character last_character(std::string_view text) {
  size_t begin = text.size() - 1;
  while (is_continuation(text[begin])) --begin;
  return first_character(text.substr(begin));
}

size_t first_grapheme_length(std::string_view text) {
  auto [previous, end] = first_character(text);
  for (int32_t state = 0; end < text.size();) {
    const auto [code, length] = first_character(text.substr(end));
    if (utf8proc_grapheme_break_stateful(static_cast<int32_t>(previous), static_cast<int32_t>(code),
                                         &state))
      break;
    previous = code;
    end += length;
  }
  return end;
}

void append_utf8(char32_t code, std::string& text) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  std::array<uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<int32_t>(code), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), length);
}

void append_replaced(std::string_view text, std::string_view from, std::string_view to,
                     std::string& result) {
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text, 0, at).append(to);
    text.remove_prefix(at + from.size());
  }
  result += text;
}

bool is_white_space(char32_t code) { return contains(white_space, code); }

size_t skip_space_backward(std::string_view text, size_t position, size_t limit) {
  while (position > limit) {
    const auto [code, length] = last_character(text.substr(0, position));
    if (!is_white_space(code)) break;
    position -= length;
  }
  return position;
}

size_t skip_space_forward(std::string_view text, size_t position) {
  while (position < text.size()) {
    const auto [code, length] = first_character(text.substr(position));
    if (!is_white_space(code)) break;
    position += length;
  }
  return position;
}

bool is_word_character(char32_t code) {
  const auto category = utf8proc_category(static_cast<int32_t>(code));
  // Letters, marks, decimal digits and letter numbers are consecutive categories.
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || contains(other_word_characters, code);
}

std::string to_normal_form(std::string_view text, NormalForm form) {
  const auto options =
      utf8proc_option_t(UTF8PROC_DECOMPOSE | (form.compatible ? UTF8PROC_COMPAT : 0));
  std::string result;
  std::vector<int32_t> codes;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (contains(never_normalized, code)) {
      flush(codes, form, result);
      result += text.substr(0, length);
    } else {
      std::array<int32_t, 18> parts{};  // No decomposition is longer.
      const auto count = utf8proc_decompose_char(static_cast<int32_t>(code), parts.data(),
                                                 parts.size(), options, nullptr);
      codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    }
    text.remove_prefix(length);
  }
  flush(codes, form, result);
  return result;
}

}  // namespace thinbit::tokenizing
