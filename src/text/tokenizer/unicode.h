// UTF-8 and the few Unicode properties that the tokenizer needs.
#pragma once

#include <cstddef>
#include <string_view>

namespace thinbit::tokenizing {

// The length of the longest prefix that is valid UTF-8.
size_t valid_utf8_length(std::string_view text);

}  // namespace thinbit::tokenizing
