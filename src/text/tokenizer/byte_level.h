// GPT-2's alphabet, in which each byte is one printable character.
#pragma once

#include <string>
#include <string_view>

namespace thinbit::tokenizing {

void append_byte_level_spelling(std::string_view bytes, std::string& spelling);

// The reverse. A spelling with a character outside the alphabet, as an added token may have, stands
// for its own bytes.
void append_byte_level_bytes(std::string_view spelling, std::string& bytes);

}  // namespace thinbit::tokenizing
