// Reading and writing files, with errors that name the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace thinbit {

inline constexpr int64_t max_read_bytes = int64_t{1} << 30;

// The file's bytes, unchanged. Pipes work too.
std::string read_file(const std::filesystem::path& path, int64_t max_bytes = max_read_bytes);
std::string read_standard_input(int64_t max_bytes = max_read_bytes);

// A clone made without Git LFS holds small text files in place of the large ones. Throws if
// `start`, the first bytes of `path`, belong to one of them.
void refuse_lfs_pointer(std::string_view start, const std::filesystem::path& path);

// Makes the folder and its parents, unless they exist.
void create_folder(const std::filesystem::path& folder);

// An open file. Any number of threads may read and write at once.
class File {
 public:
  // Opens a regular file for reading.
  explicit File(const std::filesystem::path& path);
  // Takes the flags of open(2).
  File(std::filesystem::path path, int flags);
  static File standard_input();
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  int64_t size() const;

  // Fills `out`, or throws.
  void read_at(int64_t offset, std::span<std::byte> out) const;
  void write_at(int64_t offset, std::span<const std::byte> bytes) const;
  void resize(int64_t bytes) const;
  void sync() const;

  // Throws "cannot <action> <path>: <what errno says>".
  [[noreturn]] void fail_to(std::string_view action) const;

 private:
  File(int descriptor, std::filesystem::path path)
      : path_(std::move(path)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace thinbit
