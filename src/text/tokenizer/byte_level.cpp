#include "text/tokenizer/byte_level.h"

#include <array>
#include <cstdint>

#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// Bytes that are visible in Latin-1 stand for themselves; the other 68 count up from U+0100.
constexpr auto code_of_byte = [] {
  std::array<char32_t, 256> codes{};
  char32_t next = 0x100;
  for (char32_t byte = 0; byte < codes.size(); ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    codes[byte] = visible ? byte : next++;
  }
  return codes;
}();

constexpr auto byte_of_code = [] {
  std::array<int, 0x100 + 68> bytes{};
  bytes.fill(-1);
  for (int byte = 0; byte < 256; ++byte) bytes[code_of_byte[byte]] = byte;
  return bytes;
}();

}  // namespace

void append_byte_level_spelling(std::string_view bytes, std::string& spelling) {
  for (const char byte : bytes) append_utf8(code_of_byte[static_cast<uint8_t>(byte)], spelling);
}

void append_byte_level_bytes(std::string_view spelling, std::string& bytes) {
  const size_t start = bytes.size();
  for (std::string_view rest = spelling; !rest.empty();) {
    const auto [code, length] = first_character(rest);
    if (code >= byte_of_code.size() || byte_of_code[code] < 0) {
      bytes.resize(start);
      bytes += spelling;
      return;
    }
    bytes += static_cast<char>(byte_of_code[code]);
    rest.remove_prefix(length);
  }
}

}  // namespace thinbit::tokenizing
