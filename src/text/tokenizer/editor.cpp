#include "text/tokenizer/editor.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace thinbit::tokenizing {

Editor::Editor(std::string_view text, std::span<TextRange> ranges, size_t max_bytes)
    : text_(text), ranges_(ranges), max_bytes_(max_bytes) {
  result_.reserve(text.size());
}

void Editor::replace(TextRange edit, std::string_view replacement) {
  const size_t copied_to = result_.size();
  result_.append(text_, read_, edit.begin - read_).append(replacement);
  require(result_.size() <= max_bytes_, "the tokenizer's normalizer grows the text past {} bytes",
          max_bytes_);
  for (; moved_ < 2 * ranges_.size(); ++moved_) {
    const bool is_end = moved_ % 2 == 1;
    size_t& bound = is_end ? ranges_[moved_ / 2].end : ranges_[moved_ / 2].begin;
    if (is_end ? bound > edit.end : bound >= edit.end) break;
    bound = is_end && bound > edit.begin ? result_.size()
                                         : copied_to + (std::min(bound, edit.begin) - read_);
  }
  read_ = edit.end;
}

std::string Editor::finish() && {
  replace({text_.size(), text_.size()}, "");
  return std::move(result_);
}

}  // namespace thinbit::tokenizing
