// The container of a .thinbit file, and of an entry in the cache: a safetensors file of byte
// tensors, with a version and a checksum. docs/file-format.md describes it.
#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "base/mapped_file.h"
#include "base/thread_pool.h"
#include "formats/safetensors.h"

namespace thinbit {

inline constexpr int model_file_version = 1;

class ModelFile {
 public:
  // Maps the file and checks every byte, which also brings its pages in.
  ModelFile(const std::filesystem::path& path, ThreadPool& pool);

  const std::filesystem::path& path() const { return header_.path(); }
  int64_t size() const { return std::ssize(mapping_.bytes()); }
  void release_pages() const { mapping_.release_pages(); }

  // Nullopt if there is no such tensor.
  std::optional<std::span<const std::byte>> find(std::string_view name) const;

 private:
  SafetensorsFile header_;
  MappedFile mapping_;
};

// A tensor is aligned to 64 bytes if the sizes of those before it are multiples of 64.
class ModelFileWriter {
 public:
  using Sizes = std::vector<std::pair<std::string, int64_t>>;
  ModelFileWriter(const std::filesystem::path& path, const Sizes& tensors, Metadata metadata);

  // As in SafetensorsWriter.
  void write(size_t index, int64_t byte_offset, std::span<const std::byte> bytes);
  void commit(ThreadPool& pool);

 private:
  int64_t size() const;

  SafetensorsWriter writer_;
  std::vector<std::byte> zeros_;
  std::mutex mutex_;
  std::vector<bool> is_started_;  // For each huge page.
};

// Of all a file's bytes but the last eight, which hold it.
uint64_t model_file_checksum(std::span<const std::byte> file, ThreadPool& pool);

}  // namespace thinbit
