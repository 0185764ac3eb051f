#pragma once

#include <string_view>

#include "base/documents.h"
#include "text/tokenizer.h"

namespace thinbit::fuzzing {

// Loads the tokenizer, and encodes and decodes the text.
Tokenizer use_tokenizer(const Documents& documents, std::string_view text);

// Loads the chat template, if there is one, and renders the request.
void use_template(const Documents& documents, std::string_view request);

inline constexpr const char* sample_text = "ab <end>ab  é\n<think>12 it's a b<pad>";
inline constexpr const char* sample_request =
    R"({"messages": [{"role": "system", "content": "Be <end> brief."},)"
    R"({"role": "user", "content": " Héllo, a b "}], "tools": [{"name": "f", "n": [1, 2.5, null]}]})";

}  // namespace thinbit::fuzzing
