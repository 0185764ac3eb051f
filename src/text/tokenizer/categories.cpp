#include "text/tokenizer/categories.h"

#include <utf8proc.h>

#include <array>
#include <cstdint>

#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

constexpr auto ideographs = std::to_array<CodeRange>({
    {0x3400, 0x4DBF},
    {0x4E00, 0x9FFF},
    {0xF900, 0xFAFF},
    {0x20000, 0x2A6DF},
    {0x2A700, 0x2B81F},
    {0x2B920, 0x2CEAF},
    {0x2F800, 0x2FA1F},
});

// These ranges hold every format character, punctuation and nonspacing mark that came after
// Unicode 8, and no earlier one.
constexpr auto after_unicode_8 = std::to_array<CodeRange>({
    {0x61D, 0x61D},     {0x7FD, 0x7FD},     {0x890, 0x8E2},     {0x9FD, 0x9FE},
    {0xA76, 0xA76},     {0xAFA, 0xAFF},     {0xB55, 0xB55},     {0xC04, 0xC3C},
    {0xC77, 0xC77},     {0xC84, 0xC84},     {0xD00, 0xD00},     {0xD3B, 0xD3C},
    {0xD81, 0xD81},     {0xEBA, 0xEBA},     {0xECE, 0xECE},     {0x180F, 0x1886},
    {0x1ABF, 0x1AFF},   {0x1B7D, 0x1B7F},   {0x1DF6, 0x1DFB},   {0x2E43, 0x2E7F},
    {0xA82C, 0xA82C},   {0xA8C5, 0xA8C5},   {0xA8FF, 0xA8FF},   {0xA9BD, 0xA9BD},
    {0x10D00, 0x10FFF}, {0x11070, 0x11074}, {0x110C2, 0x110CD}, {0x111C9, 0x111C9},
    {0x111CF, 0x111CF}, {0x1123E, 0x11241}, {0x1133B, 0x1133B}, {0x11380, 0x1147F},
    {0x11660, 0x1166C}, {0x116B9, 0x116B9}, {0x11800, 0x11FFF}, {0x12FF1, 0x1613F},
    {0x16D40, 0x16F4F}, {0x16FE2, 0x16FE4}, {0x1CF00, 0x1CF46}, {0x1E000, 0x1E7FF},
    {0x1E944, 0x1E95F},
});

// Likewise, for marks of all kinds and Unicode 9.
constexpr auto after_unicode_9 = std::to_array<CodeRange>({
    {0x7FD, 0x7FD},     {0x897, 0x8D3},     {0x9FE, 0x9FE},     {0xAFA, 0xAFF},
    {0xB55, 0xB55},     {0xC04, 0xC3C},     {0xCF3, 0xD00},     {0xD3B, 0xD3C},
    {0xD81, 0xD81},     {0xEBA, 0xEBA},     {0xECE, 0xECE},     {0x1715, 0x1715},
    {0x180F, 0x180F},   {0x1ABF, 0x1AFF},   {0x1CF7, 0x1CF7},   {0x1DF6, 0x1DFA},
    {0xA82C, 0xA82C},   {0xA8FF, 0xA8FF},   {0x10D00, 0x10FFF}, {0x11070, 0x11074},
    {0x110C2, 0x110C2}, {0x11145, 0x11146}, {0x111C9, 0x111C9}, {0x111CE, 0x111CF},
    {0x11241, 0x11241}, {0x1133B, 0x1133B}, {0x11380, 0x113FF}, {0x1145E, 0x1145E},
    {0x11800, 0x11BFF}, {0x11D00, 0x1613F}, {0x16F4F, 0x16F4F}, {0x16F7F, 0x16F87},
    {0x16FE4, 0x16FF1}, {0x1CF00, 0x1CF46}, {0x1E08F, 0x1E7FF},
});

struct Capitals {
  char32_t first;
  char32_t last;
  char32_t first_in_lower_case;
};

// Those of Unicode 16 and 17, which utf8proc 2.8 lacks.
constexpr auto new_capitals = std::to_array<Capitals>({
    {0x1C89, 0x1C89, 0x1C8A},
    {0xA7CB, 0xA7CB, 0x264},
    {0xA7CC, 0xA7CC, 0xA7CD},
    {0xA7CE, 0xA7CE, 0xA7CF},
    {0xA7D2, 0xA7D2, 0xA7D3},
    {0xA7D4, 0xA7D4, 0xA7D5},
    {0xA7DA, 0xA7DA, 0xA7DB},
    {0xA7DC, 0xA7DC, 0x19B},
    {0x10D50, 0x10D65, 0x10D70},
    {0x16EA0, 0x16EB8, 0x16EBB},
});

bool has_category(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return category >= first && category <= last;
}

}  // namespace

bool is_unprintable(char32_t code) {
  if (code == '\t' || code == '\n' || code == '\r') return false;
  return code == 0xFFFD || (has_category(code, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) &&
                            !contains(after_unicode_8, code));
}

bool is_ideograph(char32_t code) { return contains(ideographs, code); }

// This and the next two begin with the characters that have since left their category.
bool is_punctuation(char32_t code) {
  if (code == 0x166D || code == 0x111C9) return true;
  return has_category(code, UTF8PROC_CATEGORY_PC,
                      code < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO) &&
         !contains(after_unicode_8, code);
}

bool is_mark(char32_t code) {
  if (code == 0x1CF2 || code == 0x1CF3) return true;
  return has_category(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) &&
         !contains(after_unicode_9, code);
}

bool is_nonspacing_mark(char32_t code) {
  if (code == 0x1734 || code == 0x1171E) return true;
  return has_category(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN) &&
         !contains(after_unicode_8, code);
}

void append_lower_case(char32_t code, std::string& text) {
  char32_t lower = utf8proc_tolower(static_cast<int32_t>(code));
  for (const auto& [first, last, first_in_lower_case] : new_capitals) {
    if (code >= first && code <= last) lower = first_in_lower_case + (code - first);
  }
  append_utf8(lower, text);
  if (code == U'İ') text += "\u0307";  // It keeps its dot.
}

}  // namespace thinbit::tokenizing
