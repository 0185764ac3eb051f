// Checked access to the tensors of one module of a checkpoint, such as "model.norm". They are named
// by what follows the module's name, such as "weight".
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "formats/checkpoint.h"
#include "formats/weights.h"

namespace thinbit {

struct Module {
  bool has(std::string_view part) const { return checkpoint->find(name_of(part)) != nullptr; }

  // These throw unless the tensor is there, and of that shape and type.
  const TensorInfo& tensor(std::string_view part) const;
  const TensorInfo& tensor(std::string_view part, const Shape& shape) const;
  const TensorInfo& tensor(std::string_view part, const Shape& shape, DType dtype) const;
  // Two sizes, each from 1 to max_config_size.
  const Shape& matrix_shape(std::string_view part) const;

  std::vector<float> floats(const TensorInfo& info) const;
  // The tensor's bytes, as they are.
  template <class T>
  std::vector<T> read(const TensorInfo& info) const {
    std::vector<T> values(info.bytes / sizeof(T));
    checkpoint->read_bytes(info, 0, std::as_writable_bytes(std::span(values)));
    return values;
  }

  std::string name_of(std::string_view part) const { return fmt::format("{}.{}", name, part); }
  // Opens an error about the module.
  std::string place() const { return checkpoint->files().front().string() + ": " + name; }

  std::shared_ptr<const Checkpoint> checkpoint;
  std::string name;
};

inline std::string module_name(const std::string& tensor) {
  return tensor.substr(0, tensor.rfind('.'));
}

// A tensor of f32, f16 or bf16.
StoredTensor float_tensor(std::shared_ptr<const Checkpoint> checkpoint, const TensorInfo& info);

// The matrix with rows of this length, as one whose rows are its columns.
template <class T>
std::vector<T> transposed(const std::vector<T>& matrix, int64_t columns) {
  constexpr int64_t band = 16;  // Of rows, so that whole cache lines are written.
  const int64_t rows = std::ssize(matrix) / columns;
  std::vector<T> result(matrix.size());
  for (int64_t first = 0; first < rows; first += band) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < std::min(rows, first + band); ++row) {
        result[column * rows + row] = matrix[row * columns + column];
      }
    }
  }
  return result;
}

}  // namespace thinbit
