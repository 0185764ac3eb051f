#include "text/tokenizer/decoder.h"

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// The byte of a spelling such as <0x0A>.
std::optional<char> fallback_byte(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) return {};
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5]) return {};
  return static_cast<char>(byte);
}

// WordPiece's `cleanup`, of the bytes from `start` on.
void clean_up(std::string& bytes, size_t start) {
  constexpr std::pair<std::string_view, std::string_view> rules[] = {
      {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
      {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
      {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  for (const auto& [from, to] : rules) {
    for (size_t at = start; (at = bytes.find(from, at)) != bytes.npos; at += to.size()) {
      bytes.replace(at, from.size(), to);
    }
  }
}

}  // namespace

// The steps must be ByteLevel or WordPiece alone, or some of these in order: Metaspace or Replace,
// ByteFallback, Fuse, Strip.
Decoder::Decoder(const Component& root) : separates_(!root.has("decoder")) {
  const std::vector<Component> all_steps = root.steps("decoder", "decoders");
  std::span<const Component> steps = all_steps;
  const auto take = [&](std::string_view type) -> const Component* {
    if (steps.empty() || steps.front().text("type") != type) return nullptr;
    const Component* step = &steps.front();
    steps = steps.subspan(1);
    return step;
  };
  if (take("ByteLevel") != nullptr) {
    byte_level_ = true;
  } else if (const Component* word_piece = take("WordPiece")) {
    separates_ = true;
    continuation_ = word_piece->text("prefix");
    cleans_up_ = word_piece->flag("cleanup");
  } else {
    if (const Component* metaspace = take("Metaspace")) {
      space_ = metaspace->character("replacement");
      drops_first_spaces_ = metaspace->text("prepend_scheme", "always") != "never";
    } else if (const Component* replace = take("Replace")) {
      if (!replace->object("pattern").has("String")) replace->refuse("pattern");
      if (replace->text("content") != " ") replace->refuse("content");
      space_ = replace->object("pattern").character("String");
    }
    byte_fallback_ = take("ByteFallback") != nullptr;
    // Without Fuse, Strip would apply to each token.
    if (const Component* strip = take("Fuse") != nullptr ? take("Strip") : nullptr) {
      if (strip->text("content") != " ") strip->refuse("content");
      if (strip->number("start") > 1) strip->refuse("start");
      if (strip->number("stop") != 0) strip->refuse("stop");
      drops_leading_space_ = strip->number("start") == 1;
    }
  }
  if (!steps.empty()) steps.front().refuse("type");
}

void Decoder::append(std::string_view spelling, bool begins_text, std::string& bytes) const {
  const size_t start = bytes.size();
  if (continuation_ && !begins_text && spelling.starts_with(*continuation_)) {
    spelling.remove_prefix(continuation_->size());
  } else if (separates_ && !begins_text) {
    bytes += ' ';
  }
  if (byte_level_) {
    append_byte_level_bytes(spelling, bytes);
  } else if (const auto byte = byte_fallback_ ? fallback_byte(spelling) : std::nullopt) {
    bytes += *byte;
  } else if (space_.empty()) {
    bytes += spelling;
  } else {
    append_replaced(spelling, space_, begins_text && drops_first_spaces_ ? "" : " ", bytes);
  }
  if (begins_text && drops_leading_space_ && bytes[start] == ' ') bytes.erase(start, 1);
  if (cleans_up_) clean_up(bytes, start);
}

}  // namespace thinbit::tokenizing
