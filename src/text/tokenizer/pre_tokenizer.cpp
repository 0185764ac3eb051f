#include "text/tokenizer/pre_tokenizer.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/regex.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

using Sink = PreTokenizer::Sink;
using Step = PreTokenizer::Step;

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

Regex read_pattern(const Component& pattern) {
  return pattern.has("Regex") ? Regex::from_pattern(pattern.text("Regex"))
                              : Regex::from_literal(pattern.text("String"));
}

bool joins(Behavior behavior, bool left_is_delimiter, bool right_is_delimiter) {
  if (left_is_delimiter == right_is_delimiter) return behavior == Behavior::contiguous;
  return behavior == (right_is_delimiter ? Behavior::joins_previous : Behavior::joins_next);
}

// Calls visit(end, is_match) for each match and each gap between matches, in order.
template <class Visit>
void for_each_span(const Regex& regex, std::string_view text, const Visit& visit) {
  size_t covered = 0;
  for (size_t from = 0; from < text.size();) {
    const std::optional<TextRange> match = regex.find(text, from);
    if (!match) break;
    // An empty match counts, unless it follows another match directly.
    if (match->end > covered || covered == 0) {
      if (match->begin > covered) visit(match->begin, false);
      visit(match->end, true);
    }
    from = covered = match->end;
    if (match->begin == from && from < text.size())
      from += first_character(text.substr(from)).length;
  }
  if (covered < text.size()) visit(text.size(), false);
}

Step split_step(const Regex& regex, Behavior behavior, bool invert = false) {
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
    for_each_span(regex, text, [&](size_t end, bool is_match) {
      if (!joins(behavior, ends_in_delimiter, is_match != invert)) flush();
      piece.end = end;
      ends_in_delimiter = is_match != invert;
    });
    flush();
  };
}

Step prefix_step(const std::string& prefix) {
  return [prefix](std::string_view text, const Sink& next) {
    if (text.starts_with(prefix)) {
      next(text);
    } else {
      next(prefix + std::string(text));
    }
  };
}

void run(std::span<const Step> steps, std::string_view text, const Sink& take_word) {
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
      add(split_step(read_pattern(component.object("pattern")), read_behavior(component),
                     component.flag("invert")));
    } else if (type == "Digits") {
      const bool single = component.flag("individual_digits");
      add(split_step(Regex::from_pattern(digit_pattern),
                     single ? Behavior::isolated : Behavior::contiguous));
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
