#include "text/jinja/literals.h"

#include <charconv>

#include "base/error.h"
#include "text/jinja/characters.h"

namespace thinbit::jinja {
namespace {

// Reads up to `most` digits as a code point, and at least `least`.
char32_t read_code(std::string_view source, size_t& offset, int base, size_t least, size_t most) {
  const std::string_view digits = source.substr(offset, most);
  uint32_t code = 0;
  const auto count = static_cast<size_t>(
      std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr -
      digits.data());
  require(count >= least, "an escape in a string lacks digits");
  offset += count;
  return code;
}

// `offset` is just past the backslash.
void read_escape(std::string& out, std::string_view source, size_t& offset) {
  const char letter = source[offset];
  if (letter >= '0' && letter <= '7') {
    append_character(out, read_code(source, offset, 8, 1, 3));
    return;
  }
  require(letter != 'N', "the escape \\N is not supported");
  require(static_cast<uint8_t>(letter) < 0x80,
          "a backslash before a non-ASCII character is not supported");
  ++offset;
  if (const size_t plain = std::string_view("\\'\"abfnrtv").find(letter); plain != npos) {
    out += "\\'\"\a\b\f\n\r\t\v"[plain];
  } else if (const size_t width = std::string_view("xuU").find(letter); width != npos) {
    const size_t digits = size_t{2} << width;
    append_character(out, read_code(source, offset, 16, digits, digits));
  } else if (letter != '\n') {
    out += {'\\', letter};
  }
}

bool digit_at(std::string_view source, size_t offset) {
  return offset < source.size() && is_ascii_digit(source[offset]);
}

// Takes `prefix` and the digits after it, if there are any. Underscores may group them.
bool read_digits(std::string& out, std::string_view source, size_t& offset,
                 std::string_view prefix) {
  if (!source.substr(offset).starts_with(prefix) || !digit_at(source, offset + prefix.size())) {
    return false;
  }
  out += prefix;
  for (offset += prefix.size(); digit_at(source, offset);) {
    out += source[offset++];
    if (source.substr(offset).starts_with('_') && digit_at(source, offset + 1)) ++offset;
  }
  return true;
}

template <class Number>
Number parse(const std::string& digits) {
  Number number{};
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require(result.ec == std::errc(), "the number {} is out of range", digits);
  return number;
}

}  // namespace

Value read_string(std::string_view source, size_t& offset) {
  const char quote = source[offset++];
  std::string bytes;
  while (offset < source.size()) {
    const char byte = source[offset++];
    if (byte == quote) return Value::string(bytes);
    if (byte == '\\' && offset < source.size()) {
      read_escape(bytes, source, offset);
    } else {
      bytes += byte;
    }
  }
  fail("a string is not closed");
}

Value read_number(std::string_view source, size_t& offset) {
  const bool is_index = offset > 0 && source[offset - 1] == '.';  // as in pairs.0.1
  std::string digits;
  read_digits(digits, source, offset, "");
  const size_t integer_size = digits.size();
  if (!is_index) {
    read_digits(digits, source, offset, ".");
    for (const std::string_view exponent : {"e", "e+", "e-", "E", "E+", "E-"}) {
      if (read_digits(digits, source, offset, exponent)) break;
    }
  }
  if (digits.size() > integer_size) return Value::real(parse<double>(digits));
  return Value::integer(parse<int64_t>(digits));
}

}  // namespace thinbit::jinja
