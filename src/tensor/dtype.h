// The element types and shapes of plain, unpacked tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace thinbit {

enum class DType : uint8_t {
  f32,
  f16,
  bf16,
  f64,
  f8_e4m3,
  f8_e5m2,
  i64,
  i32,
  i16,
  i8,
  u64,
  u32,
  u16,
  u8,
  boolean,
};

// The enumerator's own spelling, but "bool" for boolean.
std::string_view dtype_name(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

// In bytes.
int64_t dtype_size(DType dtype);

using Shape = std::vector<int64_t>;

// Both throw if a dimension is negative or the product overflows.
int64_t element_count(std::span<const int64_t> shape);
int64_t byte_count(DType dtype, std::span<const int64_t> shape);

// "[2, 3]"
std::string format_shape(std::span<const int64_t> shape);

}  // namespace thinbit
