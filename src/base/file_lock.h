// Mutual exclusion between processes, and between threads. The system frees a dead process's lock.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/file.h"

namespace thinbit {

// Creates the file at `path` and holds it until destruction, which removes it.
class FileLock {
 public:
  // If it has to wait and `activity` is given, it says "Waiting for another process to <activity>".
  explicit FileLock(const std::filesystem::path& path, std::string_view activity = {});
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  // Open for writing. The holder may rename it, which passes the lock on and keeps the file.
  const File& file() const { return file_; }

 private:
  File file_;
};

}  // namespace thinbit
