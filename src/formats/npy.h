// NumPy's .npy format.
//
//   "\x93NUMPY", a major and a minor version byte
//   the header's length, little-endian: 2 bytes in version 1, 4 bytes in versions 2 and 3
//   header   a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
//   data
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "base/atomic_file.h"
#include "tensor/dtype.h"

namespace thinbit {

struct NpyArray {
  std::filesystem::path path;
  DType dtype = DType::f32;
  Shape shape;
  std::vector<std::byte> data;  // Row-major and little-endian, whatever the file's order was.

  // Throws unless the array is int64 or int32.
  std::vector<int64_t> integers() const;
};

NpyArray read_npy(const std::filesystem::path& path);
// `path` names the bytes in errors.
NpyArray parse_npy(std::string_view bytes, const std::filesystem::path& path);

// Writes an array piece by piece, in row-major order.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype = DType::f32);

  // Whole values of the array's type.
  void write(std::span<const std::byte> bytes);
  void write(std::span<const float> values) { write(std::as_bytes(values)); }

  // Until this returns, nothing is changed under the file's name.
  void commit();

 private:
  AtomicFile file_;
  int64_t offset_ = 0;
  int64_t value_bytes_;
  int64_t values_left_;
};

}  // namespace thinbit
