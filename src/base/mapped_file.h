// A whole file, mapped read-only. Its pages are shared with the system's cache and other processes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "base/file.h"

namespace thinbit {

class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path) : MappedFile(File(path)) {}
  explicit MappedFile(const File& file);
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;
  ~MappedFile();

  // Starts on a page boundary. Stays valid if the file is removed or replaced by a rename.
  std::span<const std::byte> bytes() const { return bytes_; }

  // Takes the pages out of the process's memory, until they are read again.
  void release_pages() const;

 private:
  std::span<std::byte> bytes_;
};

}  // namespace thinbit
