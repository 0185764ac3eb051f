#include "tensor/array.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <type_traits>

#include "base/error.h"
#include "tensor/half.h"

namespace thinbit {
namespace {

struct F16 {
  uint16_t bits;
};
struct Bf16 {
  uint16_t bits;
};
struct Bool {
  uint8_t byte;
};

template <class Body>
void with_type(DType dtype, Body body) {
  switch (dtype) {
    case DType::f32:
      return body(float{});
    case DType::f16:
      return body(F16{});
    case DType::bf16:
      return body(Bf16{});
    case DType::f64:
      return body(double{});
    case DType::i64:
      return body(int64_t{});
    case DType::i32:
      return body(int32_t{});
    case DType::i16:
      return body(int16_t{});
    case DType::i8:
      return body(int8_t{});
    case DType::u64:
      return body(uint64_t{});
    case DType::u32:
      return body(uint32_t{});
    case DType::u16:
      return body(uint16_t{});
    case DType::u8:
      return body(uint8_t{});
    case DType::boolean:
      return body(Bool{});
    default:
      fail("thinbit does not compute with {}", dtype_name(dtype));
  }
}

template <class To, class From>
To converted(From x) {
  if constexpr (std::is_same_v<From, F16>)
    return converted<To>(f16_to_float(x.bits));
  else if constexpr (std::is_same_v<From, Bf16>)
    return converted<To>(bf16_to_float(x.bits));
  else if constexpr (std::is_same_v<From, Bool>)
    return converted<To>(x.byte != 0 ? 1 : 0);
  else if constexpr (std::is_same_v<To, F16>)
    return {float_to_f16(static_cast<float>(x))};
  else if constexpr (std::is_same_v<To, Bf16>)
    return {std::isnan(x) ? uint16_t{0x7fc0} : float_to_bf16(static_cast<float>(x))};
  else if constexpr (std::is_same_v<To, Bool>)
    return {x != 0};
  else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>)
    return static_cast<To>(truncated(static_cast<float>(x)));
  else
    return static_cast<To>(x);
}

template <class To, class From>
void convert(const Array& from, const Array& to) {
  std::ranges::transform(from.values<From>(), to.writable<To>(), converted<To, From>);
}

}  // namespace

bool is_float(DType dtype) { return dtype < DType::i64; }

int64_t wrapped(int64_t value, DType dtype) noexcept {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  const int64_t spare = 64 - 8 * dtype_size(dtype);
  const uint64_t high = static_cast<uint64_t>(value) << spare;
  return dtype >= DType::u64 ? static_cast<int64_t>(high >> spare)
                             : static_cast<int64_t>(high) >> spare;
}

int64_t truncated(float value) noexcept {
  if (std::isnan(value)) return 0;
  return value >= 0x1p63F ? INT64_MAX : static_cast<int64_t>(std::max(value, -0x1p63F));
}

Array::Array(DType element_type, Shape array_shape)
    : dtype(element_type), shape(std::move(array_shape)) {
  // calloc leaves the pages of a large array untouched.
  void* const memory = std::calloc(std::max<int64_t>(byte_count(dtype, shape), 1), 1);
  if (memory == nullptr) throw std::bad_alloc();
  data_.reset(static_cast<std::byte*>(memory), [](std::byte* bytes) { std::free(bytes); });
}

Array::Array(DType element_type, Shape array_shape, const std::byte* bytes,
             std::shared_ptr<const void> owner)
    : dtype(element_type), shape(std::move(array_shape)), data_(std::move(owner), bytes) {}

Array Array::of_bytes(DType element_type, Shape array_shape, std::span<const std::byte> bytes) {
  require(byte_count(element_type, array_shape) == std::ssize(bytes),
          "{} bytes are not {} of the shape {}", bytes.size(), dtype_name(element_type),
          format_shape(array_shape));
  Array array(element_type, std::move(array_shape));
  std::ranges::copy(bytes, array.writable());
  return array;
}

Array Array::of(Shape shape, std::span<const float> values) {
  return of_bytes(DType::f32, std::move(shape), std::as_bytes(values));
}

Array Array::of(Shape shape, std::span<const int64_t> values) {
  return of_bytes(DType::i64, std::move(shape), std::as_bytes(values));
}

Array Array::as(DType wanted) const {
  if (wanted == dtype) return *this;
  // Each type converts to and from the widest of its kind.
  const DType middle = is_float(dtype) ? DType::f32 : DType::i64;
  if (dtype != middle && wanted != middle) return as(middle).as(wanted);
  const Array result(wanted, shape);
  with_type(dtype == middle ? wanted : dtype, [&]<class Other>(Other) {
    if (dtype == DType::f32) return convert<Other, float>(*this, result);
    if (dtype == DType::i64) return convert<Other, int64_t>(*this, result);
    wanted == DType::f32 ? convert<float, Other>(*this, result)
                         : convert<int64_t, Other>(*this, result);
  });
  return result;
}

}  // namespace thinbit
