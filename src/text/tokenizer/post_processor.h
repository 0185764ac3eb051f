// The file's `post_processor`: the tokens that `add_special_tokens` puts around a text.
#pragma once

#include <cstddef>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/component.h"

namespace thinbit::tokenizing {

struct PostProcessor {
  // Every id must be below `id_limit`.
  PostProcessor(const Component& root, size_t id_limit);

  std::vector<Token> before;
  std::vector<Token> after;
};

}  // namespace thinbit::tokenizing
