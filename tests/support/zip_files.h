#pragma once

#include <zip.h>

#include <filesystem>
#include <map>
#include <string>

#include "base/file.h"

namespace thinbit {

// Writes a zip archive of deflated files, and returns its bytes.
inline std::string write_zip(const std::filesystem::path& path,
                             const std::map<std::string, std::string>& files) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : files) {
    zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0),
                 0);
  }
  zip_close(archive);
  return read_file(path);
}

}  // namespace thinbit
