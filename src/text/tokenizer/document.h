// Parses tokenizer.json. The vocabulary and the merges are nearly all of a file of up to tens of
// megabytes, so they go into flat lists and never into a JSON tree.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

#include "text/tokenizer.h"
#include "text/tokenizer/string_list.h"

namespace thinbit::tokenizing {

inline constexpr Token max_token = (1 << 22) - 1;

struct Document {
  // The whole file, but with model.vocab and model.merges empty.
  std::shared_ptr<nlohmann::json> settings;
  StringList spellings;
  std::vector<Token> ids;  // of the spellings
  StringList merges;       // the left and the right half of each, in order of rank
};

Document parse_document(std::string_view text);

}  // namespace thinbit::tokenizing
