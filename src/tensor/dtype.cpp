#include "tensor/dtype.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/sizes.h"

namespace thinbit {
namespace {

struct Description {
  std::string_view name;
  int64_t size;
};

// In the order of the enumerators.
constexpr auto descriptions = std::to_array<Description>({
    {"f32", 4},
    {"f16", 2},
    {"bf16", 2},
    {"f64", 8},
    {"f8_e4m3", 1},
    {"f8_e5m2", 1},
    {"i64", 8},
    {"i32", 4},
    {"i16", 2},
    {"i8", 1},
    {"u64", 8},
    {"u32", 4},
    {"u16", 2},
    {"u8", 1},
    {"bool", 1},
});
static_assert(descriptions.size() == static_cast<size_t>(DType::boolean) + 1);

}  // namespace

std::string_view dtype_name(DType dtype) { return descriptions[static_cast<size_t>(dtype)].name; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto found = std::ranges::find(descriptions, name, &Description::name);
  if (found == descriptions.end()) return std::nullopt;
  return static_cast<DType>(found - descriptions.begin());
}

int64_t dtype_size(DType dtype) { return descriptions[static_cast<size_t>(dtype)].size; }

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dimension : shape) {
    require(dimension >= 0, "the dimension {} is negative", dimension);
    count = checked_multiply(count, dimension);
  }
  return count;
}

int64_t byte_count(DType dtype, std::span<const int64_t> shape) {
  return checked_multiply(element_count(shape), dtype_size(dtype));
}

std::string format_shape(std::span<const int64_t> shape) {
  std::string text = "[";
  for (const int64_t dimension : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(dimension);
  }
  return text + "]";
}

}  // namespace thinbit
