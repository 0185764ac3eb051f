#include "base/file.h"

#include <fstream>
#include <sstream>

#include "base/error.h"

namespace thinbit {

std::string read_file(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  require(stream.good(), "cannot read {}", path.string());
  std::ostringstream bytes;
  bytes << stream.rdbuf();
  return std::move(bytes).str();
}

}  // namespace thinbit
