// A file that appears under its name whole or not at all.
//
// The bytes go to "<name>.partial", which commit() renames and destruction removes. A kill leaves
// that one file, and the next writer takes it over, so litter cannot pile up. Writers of one name
// take turns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "base/file_lock.h"

namespace thinbit {

class AtomicFile {
 public:
  // If `path` is a symbolic link to a file, that file is the one replaced.
  explicit AtomicFile(const std::filesystem::path& path);

  // Any number of threads may write at once.
  void write_at(int64_t offset, std::span<const std::byte> bytes) const;

  // What has been written so far, for reading.
  const File& partial() const { return partial_.file(); }

  void commit();

 private:
  std::filesystem::path path_;
  FileLock partial_;
  bool committed_ = false;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace thinbit
