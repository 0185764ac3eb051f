#include "text/tokenizer/character_map.h"

#include <cstring>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

void require_intact(bool condition) {
  require(condition, "the normalizer's precompiled_charsmap is damaged");
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    const size_t value = digits.find(digit);
    require_intact(value != digits.npos);
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

// A leaf has bit 31 set, and the offset of its text below that. Any other unit has its byte in bits
// 0-7, whether a rule ends here in bit 8, and from bit 10 what leads to its children, which bit 9
// multiplies by 256.
constexpr uint32_t leaf_bit = 1U << 31;
constexpr uint32_t ends_rule_bit = 1U << 8;
uint32_t label_of(uint32_t unit) { return unit & (leaf_bit | 0xFF); }
uint32_t children_of(uint32_t unit) { return unit >> 10 << ((unit & 1U << 9) != 0 ? 8 : 0); }

}  // namespace

CharacterMap::CharacterMap(std::string_view base64) {
  const std::string bytes = from_base64(base64);
  uint32_t trie_bytes = 0;
  require_intact(bytes.size() >= sizeof trie_bytes);
  std::memcpy(&trie_bytes, bytes.data(), sizeof trie_bytes);
  require_intact(trie_bytes > 0 && trie_bytes % sizeof(uint32_t) == 0 &&
                 trie_bytes <= bytes.size() - sizeof trie_bytes);
  units_.resize(trie_bytes / sizeof(uint32_t));
  std::memcpy(units_.data(), &bytes[sizeof trie_bytes], trie_bytes);
  texts_ = bytes.substr(sizeof trie_bytes + trie_bytes);
  require_intact(valid_utf8_length(texts_) == texts_.size());
}

uint32_t CharacterMap::unit(size_t index) const {
  return index < units_.size() ? units_[index] : 0;
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const {
  size_t at = children_of(unit(0));
  for (const uint8_t byte : text) {
    const uint32_t node = unit(at ^= byte);
    if (byte == 0 || label_of(node) != byte) break;
    at ^= children_of(node);
    if ((node & ends_rule_bit) == 0) continue;
    const size_t offset = unit(at) ^ leaf_bit;
    require_intact(offset < texts_.size() && !is_continuation(texts_[offset]));
    return &texts_[offset];
  }
  return std::nullopt;
}

}  // namespace thinbit::tokenizing
