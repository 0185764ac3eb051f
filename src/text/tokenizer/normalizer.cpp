#include "text/tokenizer/normalizer.h"

#include <algorithm>
#include <span>
#include <utility>

#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// Copies a text with edits, made from left to right, and keeps ranges on their bytes. A range that
// begins or ends inside an edit grows to cover the replacement.
class Editor {
 public:
  Editor(std::string_view text, std::span<TextRange> ranges) : text_(text), ranges_(ranges) {
    result_.reserve(text.size());
  }

  void replace(TextRange edit, std::string_view replacement) {
    const size_t copied_to = result_.size();
    result_.append(text_, read_, edit.begin - read_).append(replacement);
    for (; moved_ < 2 * ranges_.size(); ++moved_) {
      const bool is_end = moved_ % 2 == 1;
      size_t& bound = is_end ? ranges_[moved_ / 2].end : ranges_[moved_ / 2].begin;
      if (is_end ? bound > edit.end : bound >= edit.end) break;
      bound = is_end && bound > edit.begin ? result_.size()
                                           : copied_to + (std::min(bound, edit.begin) - read_);
    }
    read_ = edit.end;
  }

  std::string finish() && {
    replace({text_.size(), text_.size()}, "");
    return std::move(result_);
  }

 private:
  std::string_view text_;
  std::span<TextRange> ranges_;
  std::string result_;
  size_t read_ = 0;
  size_t moved_ = 0;  // Bounds of ranges, two for each.
};

// ASCII never combines with what is before it. So each run of other characters is normalized by
// itself, with the one character before it.
void compose(std::string_view text, Editor& editor) {
  for (size_t end = 0;;) {
    size_t begin = std::find_if_not(text.begin() + end, text.end(), is_ascii) - text.begin();
    if (begin == text.size()) return;
    end = std::find_if(text.begin() + begin, text.end(), is_ascii) - text.begin();
    if (begin > 0) --begin;
    const std::string_view run = text.substr(begin, end - begin);
    const std::string composed = to_nfc(run);
    // An edit that took in unchanged bytes would spread a literal range over them.
    const size_t same = std::ranges::mismatch(run, composed).in1 - run.begin();
    if (composed != run)
      editor.replace({begin + same, end}, std::string_view(composed).substr(same));
  }
}

}  // namespace

Normalizer::Normalizer(const Component& root) {
  for (const Component& step : root.steps("normalizer", "normalizers")) {
    const std::string type = step.text("type");
    if (type == "NFC") {
      steps_.push_back({Kind::nfc, "", ""});
    } else if (type == "Prepend") {
      steps_.push_back({Kind::prepend, "", step.text("prepend")});
    } else if (type == "Replace") {
      const Component pattern = step.object("pattern");
      if (!pattern.has("String")) step.refuse("pattern");
      steps_.push_back({Kind::replace, pattern.character("String"), step.character("content")});
    } else {
      step.refuse("type");
    }
  }
}

std::string Normalizer::apply(std::string_view text, std::vector<TextRange>& ranges) const {
  std::string result(text);
  for (const auto& [kind, from, to] : steps_) {
    Editor editor(result, ranges);
    if (kind == Kind::nfc) {
      compose(result, editor);
    } else if (kind == Kind::prepend) {
      editor.replace({0, 0}, to);
    } else {
      for (size_t at = result.find(from); at != std::string::npos; at = result.find(from, at + 1)) {
        editor.replace({at, at + from.size()}, to);
      }
    }
    result = std::move(editor).finish();
  }
  return result;
}

}  // namespace thinbit::tokenizing
