// The safetensors format.
//
//   8 bytes  the header's length, little-endian
//   header   JSON: {name: {dtype, shape, data_offsets: [begin, end]}, "__metadata__": {key: text}}
//   data     the tensors, row-major and little-endian, with no gaps
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/atomic_file.h"
#include "base/file.h"
#include "tensor/dtype.h"

namespace thinbit {

struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  Shape shape;
  int64_t offset = 0;  // From the start of the file, not of its data section.
  int64_t bytes = 0;
};

using Metadata = std::map<std::string, std::string>;

// Opening checks the whole header against the file's size. Any number of threads may read at once.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return file_.path(); }
  const File& file() const { return file_; }
  const Metadata& metadata() const { return metadata_; }

  // Sorted by name.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }

  // Null if there is no such tensor.
  const TensorInfo* find(std::string_view name) const;

  // Reads out.size() elements of an f32, f16 or bf16 tensor. The file is not mapped, so the
  // resident set does not grow.
  void read_floats(const TensorInfo& tensor, int64_t first_element, std::span<float> out) const;

 private:
  File file_;
  Metadata metadata_;
  std::vector<TensorInfo> tensors_;
};

// Lays the tensors out in the order given, from a multiple of 4096 bytes. So a tensor is aligned to
// 64 bytes in a mapping if the sizes of those before it are multiples of 64.
class SafetensorsWriter {
 public:
  // Needs only the name, dtype and shape of each tensor.
  SafetensorsWriter(const std::filesystem::path& path, std::vector<TensorInfo> tensors,
                    const Metadata& metadata = {});

  // In the order given, with offsets and sizes.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }

  // Each byte of each tensor must be written once, in any order and from any thread.
  void write(size_t index, int64_t byte_offset, std::span<const std::byte> bytes);
  void write(std::string_view name, int64_t byte_offset, std::span<const std::byte> bytes);

  const File& partial() const { return file_.partial(); }

  // Until this returns, nothing is changed under the file's name.
  void commit();

 private:
  std::vector<TensorInfo> tensors_;
  std::map<std::string_view, size_t> index_by_name_;
  std::vector<std::atomic<int64_t>> bytes_written_;
  AtomicFile file_;
};

}  // namespace thinbit
