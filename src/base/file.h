// Reading files, with errors that name the path.
#pragma once

#include <filesystem>
#include <string>

namespace thinbit {

// The file's bytes, unchanged. Pipes work too.
std::string read_file(const std::filesystem::path& path);

}  // namespace thinbit
