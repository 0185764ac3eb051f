// The file's `normalizer`: edits to the text before it is cut into words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/component.h"

namespace thinbit::tokenizing {

class Normalizer {
 public:
  explicit Normalizer(const Component& root);

  // Moves `ranges`, which are sorted, to where their bytes are in the result. Neither the text nor
  // any range may be empty.
  std::string apply(std::string_view text, std::vector<TextRange>& ranges) const;

 private:
  enum class Kind : uint8_t { nfc, prepend, replace };
  struct Step {
    Kind kind;
    std::string from;
    std::string to;
  };

  std::vector<Step> steps_;
};

}  // namespace thinbit::tokenizing
