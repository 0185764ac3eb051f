// Hashes, as lower-case hexadecimal text.
#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace thinbit {

// The hub names a file in Git LFS by the first, and any other by the second.
std::string sha256_of_file(const File& file);
std::string git_blob_hash(const File& file);

std::string sha256(std::string_view text);

bool is_hex(std::string_view text, size_t digits);

}  // namespace thinbit
