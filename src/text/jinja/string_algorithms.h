// Python's string algorithms, on texts. A negative `limit` means no limit.
#pragma once

#include <cstdint>

#include "text/jinja/characters.h"
#include "text/jinja/value.h"

namespace thinbit::jinja {

enum class Side : uint8_t { left, right, both };

// A string that is marked safe if `original` is.
Value string_like(const Value& original, Text text);

// `characters` is a string, or none for white space.
Text strip(const Text& text, const Value& characters, Side side);

// The offset of the last occurrence that ends by `end`, or npos.
size_t find_last(const Text& text, std::string_view needle, size_t end);

// Splits from the left or the right. `separator` is a string, or none for runs of white space.
List split(const Text& text, const Value& separator, int64_t limit, Side side);
List split_lines(const Text& text, bool keep_ends);
Text join(const List& strings, const Text& separator);
Text replace(const Text& text, std::string_view old, const Text& replacement, int64_t limit);

Text change_case(const Text& text, Case target);
Text capitalize(const Text& text);
Text escape_html(const Text& text);

}  // namespace thinbit::jinja
