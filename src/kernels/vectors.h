// Vector types, and the operations that the compiler's vector extension gives on any CPU.
//
// Everything that a file in isa/ compiles is a template on its Isa, whose name is its own. Nothing
// there may call a plain inline function: the linker could keep that copy for the whole program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#define THINBIT_INLINE [[gnu::always_inline]] inline
#define THINBIT_UNROLL _Pragma("GCC unroll 32")

namespace thinbit {

template <class Element, int Count>
using Vector [[gnu::vector_size(Count * sizeof(Element))]] = Element;

// What an Isa inherits. `Lanes` counts 32-bit lanes.
template <int Lanes>
struct VectorTypes {
  static constexpr int lanes = Lanes;
  static constexpr int vector_bytes = 4 * Lanes;
  static constexpr int panel_vectors = 16 / Lanes;
  using Floats = Vector<float, Lanes>;
  using Ints = Vector<int32_t, Lanes>;
  using Words = Vector<uint32_t, Lanes>;
};

template <class Isa>
struct Simd {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  static constexpr int lanes = Isa::lanes;

  template <class T>
  THINBIT_INLINE static T least(T a, T b) {
    return a < b ? a : b;
  }
  template <class T>
  THINBIT_INLINE static T greatest(T a, T b) {
    return a > b ? a : b;
  }

  // Lanes past `count` are zero.
  template <class T = Floats>
  THINBIT_INLINE static T load(const void* from, int64_t count = sizeof(T) / 4) {
    T value{};
    __builtin_memcpy(&value, from, count * 4);
    return value;
  }
  template <class T>
  THINBIT_INLINE static void store(void* to, T value, int64_t count = sizeof(T) / 4) {
    __builtin_memcpy(to, &value, count * 4);
  }

  THINBIT_INLINE static Floats splat(float value) { return value - Floats{}; }
  THINBIT_INLINE static Words splat_word(const void* from) {
    return load<uint32_t>(from) + Words{};
  }
  THINBIT_INLINE static Floats abs(Floats x) { return Floats(Words(x) & 0x7fffffff); }

  THINBIT_INLINE static Ints lane_numbers() {
    Ints numbers;
    THINBIT_UNROLL
    for (int lane = 0; lane < lanes; ++lane) numbers[lane] = lane;
    return numbers;
  }

  // Lane i takes lane i ^ Distance.
  template <int Distance, class T>
  THINBIT_INLINE static T swap(T x) {
    return swap<Distance>(x, std::make_integer_sequence<int, lanes>{});
  }
  template <int Distance, class T, int... Lane>
  THINBIT_INLINE static T swap(T x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
  }

  // Each lane gets the result for all lanes whose numbers differ from its own in `Distance` and up.
  template <int Distance = 1, class T>
  THINBIT_INLINE static T sum_across(T x) {
    if constexpr (Distance < lanes) return sum_across<2 * Distance>(x + swap<Distance>(x));
    return x;
  }
  template <int Distance = 1>
  THINBIT_INLINE static Floats max_across(Floats x) {
    if constexpr (Distance < lanes) return max_across<2 * Distance>(greatest(x, swap<Distance>(x)));
    return x;
  }

  // Adding this to a float below 2^22 leaves the nearest integer in the low bits.
  static constexpr float rounder = 0x1.8p23F;
  THINBIT_INLINE static Ints round(Floats x) { return Ints(x + rounder) - Ints(splat(rounder)); }

  // Within 2 ulp, exactly 1 at 0, and 0 below -87.7. Saturates at 88.
  THINBIT_INLINE static Floats exp(Floats x) {
    x = least(splat(88), greatest(splat(-88), x));
    const Floats shifted = Isa::fma(x, splat(1.44269504F), splat(rounder));
    const Floats twos = shifted - rounder;
    Floats rest = Isa::fma(twos, splat(-0.693359375F), x);
    rest = Isa::fma(twos, splat(2.12194440e-4F), rest);
    Floats series = splat(1.0F / 720);
    series = Isa::fma(series, rest, splat(1.0F / 120));
    series = Isa::fma(series, rest, splat(1.0F / 24));
    series = Isa::fma(series, rest, splat(1.0F / 6));
    series = Isa::fma(series, rest, splat(0.5F));
    series = Isa::fma(series, rest, splat(1));
    series = Isa::fma(series, rest, splat(1));
    return series * Floats((Words(shifted) + 127) << 23);
  }

  // Calls body(offset, lanes in use) over `count` floats.
  template <class Body>
  THINBIT_INLINE static void sweep(int64_t count, Body body) {
    int64_t offset = 0;
    for (; offset + lanes <= count; offset += lanes) body(offset, lanes);
    if (offset < count) body(offset, count - offset);
  }
};

}  // namespace thinbit
