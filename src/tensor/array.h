// A dense tensor in memory, of any type.
#pragma once

#include <cstddef>
#include <memory>

#include "tensor/dtype.h"

namespace thinbit {

bool is_float(DType dtype);
// An integer as a narrower type would hold it. Any but 0 is a true boolean.
int64_t wrapped(int64_t value, DType dtype) noexcept;
// Toward zero. NaN gives 0, and the largest values stop at the ends of int64.
int64_t truncated(float value) noexcept;

// Copies share their bytes.
class Array {
 public:
  // Its bytes start out as zeros.
  Array(DType element_type, Shape array_shape);
  // On bytes that `owner` keeps alive. They are aligned for the type.
  Array(DType element_type, Shape array_shape, const std::byte* bytes,
        std::shared_ptr<const void> owner);
  static Array of_bytes(DType element_type, Shape array_shape, std::span<const std::byte> bytes);
  static Array of(Shape shape, std::span<const float> values);
  static Array of(Shape shape, std::span<const int64_t> values);

  int64_t count() const { return element_count(shape); }
  std::span<const std::byte> bytes() const { return values<std::byte>(); }
  // T must suit the type.
  template <class T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data_.get()), byte_count(dtype, shape) / sizeof(T)};
  }
  // Only for whoever made the array.
  template <class T = std::byte>
  T* writable() const {
    return reinterpret_cast<T*>(const_cast<std::byte*>(data_.get()));
  }

  // As a cast in C would. It is the same array if it has that type.
  Array as(DType wanted) const;

  DType dtype;
  Shape shape;

 private:
  std::shared_ptr<const std::byte> data_;
};

}  // namespace thinbit
