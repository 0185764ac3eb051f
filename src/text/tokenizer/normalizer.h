// The file's `normalizer`: edits to the text before it is cut into words.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/component.h"
#include "text/tokenizer/editor.h"

namespace thinbit::tokenizing {

class Normalizer {
 public:
  // Makes its edits to a text that is not empty.
  using Step = std::function<void(std::string_view, Editor&)>;

  explicit Normalizer(const Component& root);

  // Moves `ranges`, which are sorted and not empty, to where their bytes are in the result.
  std::string apply(std::string_view text, std::vector<TextRange>& ranges) const;

 private:
  void add_bert(const Component& component);

  std::vector<Step> steps_;
};

}  // namespace thinbit::tokenizing
