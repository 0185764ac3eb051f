// The regular expressions of tokenizer.json. They are written for Oniguruma, and run on PCRE2.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "text/tokenizer.h"
#include "text/tokenizer/component.h"

struct pcre2_real_code_8;

namespace thinbit::tokenizing {

// The PCRE2 pattern that means what `pattern` means to Oniguruma. Syntax on which the two differ is
// rewritten or refused.
std::string translate_regex(std::string_view pattern);

class Regex {
 public:
  static Regex from_pattern(std::string_view pattern);
  // Matches exactly `text`.
  static Regex from_literal(std::string_view text);
  // {"Regex": pattern} or {"String": text}.
  static Regex from_component(const Component& pattern);

  // The first match that begins at `from` or later. The text must be valid UTF-8.
  std::optional<TextRange> find(std::string_view text, size_t from) const;

  // An empty match counts, unless it follows another match directly.
  void for_each_match(std::string_view text, const std::function<void(TextRange)>& visit) const;

 private:
  Regex(std::string_view pattern, unsigned options, std::string_view original);

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace thinbit::tokenizing
