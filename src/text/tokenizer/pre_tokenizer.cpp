#include "text/tokenizer/pre_tokenizer.h"

#include <cstdint>
#include <span>
#include <string>

#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/categories.h"
#include "text/tokenizer/regex.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

using Sink = PreTokenizer::Sink;

constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// Digits asks Rust, not Oniguruma, and so knows the numbers of Unicode 17 too.
constexpr std::string_view digit_pattern = R"([\p{N}\x{11DE0}-\x{11DE9}\x{16FF4}-\x{16FF6}])";

// What becomes of a delimiter.
enum class Behavior : uint8_t { removed, isolated, joins_previous, joins_next, contiguous };

Behavior read_behavior(const Component& component) {
  const std::string name = component.text("behavior");
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::joins_previous;
  if (name == "MergedWithNext") return Behavior::joins_next;
  if (name == "Contiguous") return Behavior::contiguous;
  component.refuse("behavior");
}

bool joins(Behavior behavior, bool left_is_delimiter, bool right_is_delimiter) {
  if (left_is_delimiter == right_is_delimiter) return behavior == Behavior::contiguous;
  return behavior == (right_is_delimiter ? Behavior::joins_previous : Behavior::joins_next);
}

// Matches single characters, as a Regex would.
struct CharacterClass {
  void for_each_match(std::string_view text, const auto& visit) const {
    for (size_t at = 0; at < text.size();) {
      const auto [code, length] = first_character(text.substr(at));
      if (has(code)) visit(TextRange{at, at + length});
      at += length;
    }
  }

  bool (*has)(char32_t);
};

template <class Pattern>
PreTokenizer::Step split_step(const Pattern& pattern, Behavior behavior, bool invert = false) {
  return [=](std::string_view text, const Sink& next) {
    TextRange piece;
    bool ends_in_delimiter = false;
    const auto flush = [&] {
      const bool removed = ends_in_delimiter && behavior == Behavior::removed;
      if (piece.end > piece.begin && !removed) {
        next(text.substr(piece.begin, piece.end - piece.begin));
      }
      piece.begin = piece.end;
    };
    const auto extend = [&](size_t end, bool is_match) {
      if (!joins(behavior, ends_in_delimiter, is_match != invert)) flush();
      piece.end = end;
      ends_in_delimiter = is_match != invert;
    };
    pattern.for_each_match(text, [&](TextRange match) {
      if (match.begin > piece.end) extend(match.begin, false);
      extend(match.end, true);
    });
    if (piece.end < text.size()) extend(text.size(), false);
    flush();
  };
}

PreTokenizer::Step prefix_step(const std::string& prefix) {
  return [prefix](std::string_view text, const Sink& next) {
    if (text.starts_with(prefix)) {
      next(text);
    } else {
      next(prefix + std::string(text));
    }
  };
}

void run(std::span<const PreTokenizer::Step> steps, std::string_view text, const Sink& take_word) {
  if (steps.empty()) {
    take_word(text);
    return;
  }
  const auto rest = [&](std::string_view piece) { run(steps.subspan(1), piece, take_word); };
  steps.front()(text, std::cref(rest));
}

}  // namespace

PreTokenizer::PreTokenizer(const Component& root) {
  for (const Component& component : root.steps("pre_tokenizer", "pretokenizers")) {
    const std::string type = component.text("type");
    if (type == "Split") {
      add(split_step(Regex::from_component(component.object("pattern")), read_behavior(component),
                     component.flag("invert")));
    } else if (type == "Digits") {
      const bool single = component.flag("individual_digits");
      add(split_step(Regex::from_pattern(digit_pattern),
                     single ? Behavior::isolated : Behavior::contiguous));
    } else if (type == "WhitespaceSplit") {
      add(split_step(CharacterClass{is_white_space}, Behavior::removed));
    } else if (type == "BertPreTokenizer") {
      add(split_step(CharacterClass{is_white_space}, Behavior::removed));
      add(split_step(CharacterClass{is_punctuation}, Behavior::isolated));
    } else if (type == "ByteLevel") {
      add_byte_level(component);
    } else if (type == "Metaspace") {
      add_metaspace(component);
    } else {
      component.refuse("type");
    }
  }
}

void PreTokenizer::split(std::string_view text, bool begins_input, const Sink& take_word) const {
  run(begins_input ? beginning_steps_ : later_steps_, text, take_word);
}

void PreTokenizer::add(const Step& step) {
  beginning_steps_.push_back(step);
  later_steps_.push_back(step);
}

void PreTokenizer::add_byte_level(const Component& component) {
  if (component.flag("add_prefix_space")) add(prefix_step(" "));
  if (component.flag("use_regex", true)) {
    add(split_step(Regex::from_pattern(gpt2_pattern), Behavior::isolated));
  }
  add([](std::string_view text, const Sink& next) {
    std::string spelling;
    append_byte_level_spelling(text, spelling);
    next(spelling);
  });
}

void PreTokenizer::add_metaspace(const Component& component) {
  const std::string space = component.character("replacement");
  const std::string scheme = component.text("prepend_scheme", "always");
  if (!component.flag("add_prefix_space", true) && scheme != "never") {
    component.refuse("add_prefix_space");
  }
  const bool sees_whole_text = beginning_steps_.empty();
  add([space](std::string_view text, const Sink& next) {
    std::string replaced;
    append_replaced(text, " ", space, replaced);
    next(replaced);
  });
  if (scheme == "always") {
    add(prefix_step(space));
  } else if (scheme == "first" && sees_whole_text) {
    beginning_steps_.push_back(prefix_step(space));
  } else if (scheme != "never") {
    component.refuse("prepend_scheme");
  }
  if (component.flag("split", true)) {
    add(split_step(Regex::from_literal(space), Behavior::joins_next));
  }
}

}  // namespace thinbit::tokenizing
