// Copies a text with edits, made from left to right, and keeps ranges on their bytes. A range that
// begins or ends inside an edit grows to cover the replacement.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "text/tokenizer.h"

namespace thinbit::tokenizing {

class Editor {
 public:
  // The ranges are sorted and not empty. Throws once the result is longer than `max_bytes`.
  Editor(std::string_view text, std::span<TextRange> ranges, size_t max_bytes);

  void replace(TextRange edit, std::string_view replacement);
  std::string finish() &&;

 private:
  std::string_view text_;
  std::span<TextRange> ranges_;
  size_t max_bytes_;
  std::string result_;
  size_t read_ = 0;
  size_t moved_ = 0;  // Bounds of ranges, two for each.
};

}  // namespace thinbit::tokenizing
