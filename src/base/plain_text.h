#pragma once

#include <string>

namespace thinbit {

// A text file's content, without what an editor adds: a byte order mark, and the CR of each CRLF.
std::string plain_text(std::string bytes);

}  // namespace thinbit
