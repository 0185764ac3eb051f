#include "text/text_stream.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "text/tokenizer/parts.h"
#include "text/tokenizer/unicode.h"

namespace thinbit {
namespace {

constexpr std::string_view replacement_character = "\xEF\xBF\xBD";
constexpr size_t max_character_bytes = 4;

// Whether more bytes could make a character of these, which are not one yet.
bool can_become_character(std::string_view bytes) {
  if (bytes.size() >= max_character_bytes) return false;
  // Every lead byte accepts the lowest or the highest continuation byte after it.
  return std::ranges::any_of(std::array{'\x80', '\xBF'}, [&](char filler) {
    std::array<char, max_character_bytes> padded{filler, filler, filler, filler};
    std::ranges::copy(bytes, padded.begin());
    return tokenizing::first_character({padded.data(), padded.size()}).length > bytes.size();
  });
}

// Moves the whole characters of `bytes` to `text`. Each longest invalid piece becomes one U+FFFD,
// as Unicode recommends.
void move_characters(std::string& bytes, bool more_may_follow, std::string& text) {
  std::string_view rest = bytes;
  while (true) {
    const size_t valid = tokenizing::valid_utf8_length(rest);
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    if (rest.empty() || (more_may_follow && can_become_character(rest))) break;
    size_t invalid = 1;
    while (invalid < rest.size() && can_become_character(rest.substr(0, invalid + 1))) ++invalid;
    text += replacement_character;
    rest.remove_prefix(invalid);
  }
  bytes.erase(0, bytes.size() - rest.size());
}

// Follows how much of a stop string the text ends with, by Knuth, Morris and Pratt's method.
class StopMatcher {
 public:
  explicit StopMatcher(std::string stop) : stop_(std::move(stop)), borders_(stop_.size() + 1) {
    require(!stop_.empty(), "a stop string must not be empty");
    require(tokenizing::valid_utf8_length(stop_) == stop_.size(), "a stop string is not UTF-8");
    for (size_t at = 1; at < stop_.size(); ++at) borders_[at + 1] = extend(borders_[at], stop_[at]);
  }

  // Returns whether the byte completes the stop string.
  bool push(char byte) {
    matched_ = extend(matched_, byte);
    return matched_ == stop_.size();
  }

  size_t matched() const { return matched_; }

 private:
  size_t extend(size_t length, char byte) const {
    while (length > 0 && stop_[length] != byte) length = borders_[length];
    return stop_[length] == byte ? length + 1 : 0;
  }

  std::string stop_;
  std::vector<size_t> borders_;  // For each prefix, its longest proper suffix that is a prefix too.
  size_t matched_ = 0;
};

}  // namespace

struct TextStream::State {
  // Turns `bytes` into text, and returns the part of it that no stop string can claim.
  std::string_view settle(bool more_may_follow) {
    text.erase(0, yielded);
    size_t scanned = text.size();
    move_characters(bytes, more_may_follow, text);
    size_t complete = 0;
    for (; scanned < text.size() && complete == 0; ++scanned) {
      for (StopMatcher& stop : stops) {
        if (stop.push(text[scanned])) complete = std::max(complete, stop.matched());
      }
    }
    stopped = complete > 0;
    size_t held = complete;
    if (!stopped && more_may_follow) {
      for (const StopMatcher& stop : stops) held = std::max(held, stop.matched());
    }
    yielded = scanned - held;
    return std::string_view(text).substr(0, yielded);
  }

  std::shared_ptr<const Tokenizer::Parts> parts;
  std::vector<StopMatcher> stops;
  std::string bytes;  // Between calls, part of a character.
  std::string text;   // The piece last yielded, then what may begin a stop string.
  size_t yielded = 0;
  bool begins_text = true;
  bool stopped = false;
};

TextStream::TextStream(const Tokenizer& tokenizer, std::vector<std::string> stop_strings,
                       bool continues_text)
    : state_(std::make_unique<State>()) {
  state_->parts = tokenizer.parts_;
  state_->begins_text = !continues_text;
  size_t longest_stop = 0;
  for (std::string& stop : stop_strings) {
    longest_stop = std::max(longest_stop, stop.size());
    state_->stops.emplace_back(std::move(stop));
  }
  const size_t most_bytes = max_character_bytes + state_->parts->longest_spelling();
  state_->bytes.reserve(most_bytes);
  state_->text.reserve(longest_stop + (most_bytes * replacement_character.size()));
}

TextStream::TextStream(TextStream&&) noexcept = default;
TextStream& TextStream::operator=(TextStream&&) noexcept = default;
TextStream::~TextStream() = default;

std::string_view TextStream::push(Token token) {
  const std::string_view spelling = state_->parts->visible_spelling(token);
  if (state_->stopped || spelling.empty()) return {};
  state_->parts->decoder.append(spelling, std::exchange(state_->begins_text, false), state_->bytes);
  return state_->settle(true);
}

std::string_view TextStream::finish() {
  return state_->stopped ? std::string_view() : state_->settle(false);
}

bool TextStream::stopped() const { return state_->stopped; }

}  // namespace thinbit
