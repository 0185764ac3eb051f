// Vector types, and the operations that the compiler's vector extension gives on any CPU.
//
// Everything that a file in isa/ compiles is a template on its Isa, whose name is its own. Nothing
// there may call a plain inline function: the linker could keep that copy for the whole program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#define THINBIT_INLINE [[gnu::always_inline]] inline
#define THINBIT_LAMBDA __attribute__((always_inline))
#define THINBIT_UNROLL _Pragma("GCC unroll 32")
#ifdef __aarch64__
#define THINBIT_IN_VECTOR "+w"
#else
#define THINBIT_IN_VECTOR "+v"
#endif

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

  // Keeps the compiler from seeing how a value was made, so that it cannot reorder a chain of sums
  // into a tree that needs more registers than there are.
  template <class T>
  THINBIT_INLINE static void hide(T& value) {
    asm("" : THINBIT_IN_VECTOR(value));
  }
  // Also keeps such points in their order, and loads in their place.
  template <class T>
  THINBIT_INLINE static void pin(T& value) {
    asm volatile("" : THINBIT_IN_VECTOR(value));
  }

  // Tells the compiler whether a pointer is null.
  template <class T>
  THINBIT_INLINE static T* known(T* pointer, bool is_set) {
    if (is_set && pointer == nullptr) __builtin_unreachable();
    return is_set ? pointer : nullptr;
  }

  // Lanes past `count` are zero.
  template <class T = Floats>
  THINBIT_INLINE static T load(const void* from, int64_t count = sizeof(T) / 4) {
    if constexpr (Isa::has_masks && sizeof(T) == Isa::vector_bytes) {
      if (count < lanes) return __builtin_bit_cast(T, Isa::load_first(from, count));
      count = lanes;
    }
    T value{};
    __builtin_memcpy(&value, from, count * 4);
    return value;
  }
  template <class T>
  THINBIT_INLINE static void store(void* to, T value, int64_t count = sizeof(T) / 4) {
    if constexpr (Isa::has_masks && sizeof(T) == Isa::vector_bytes) {
      if (count < lanes) return Isa::store_first(to, __builtin_bit_cast(Floats, value), count);
      count = lanes;
    }
    __builtin_memcpy(to, &value, count * 4);
  }

  // A byte for each lane. Storing takes values from 0 up, and stops them at 255.
  THINBIT_INLINE static Ints load_bytes(const void* from, int64_t count) {
    if constexpr (Isa::has_byte_masks) {
      if (count < lanes) return Isa::load_first_bytes(from, count);
    }
    Vector<uint8_t, lanes> bytes{};
    __builtin_memcpy(&bytes, from, Isa::has_byte_masks ? lanes : count);
    return __builtin_convertvector(bytes, Ints);
  }
  THINBIT_INLINE static void store_bytes(void* to, Ints values, int64_t count) {
    if constexpr (Isa::has_byte_masks) {
      Isa::store_first_bytes(to, values, count);
    } else if constexpr (requires { Isa::narrow(values); }) {
      const auto bytes = Isa::narrow(values);
      __builtin_memcpy(to, &bytes, count);
    } else {
      const auto bytes =
          __builtin_convertvector(least(values, Ints{} + 255), Vector<uint8_t, lanes>);
      __builtin_memcpy(to, &bytes, count);
    }
  }

  THINBIT_INLINE static Floats splat(float value) { return value - Floats{}; }
  THINBIT_INLINE static Words splat_word(const void* from) {
    return load<uint32_t>(from) + Words{};
  }
  // Word `index` of some whole vectors.
  THINBIT_INLINE static Words splat_word(const std::byte* words, int64_t index) {
    if constexpr (Isa::has_lane_operands) {
      return Isa::splat_lane(load<Words>(words + index / lanes * Isa::vector_bytes), index % lanes);
    }
    return splat_word(words + index * 4);
  }
  // The same 16 bytes in each part of a vector.
  THINBIT_INLINE static Words splat_quad(const void* from) {
    return splat_quad(load<Vector<uint32_t, 4>>(from), std::make_integer_sequence<int, lanes>{});
  }
  template <int... Lane>
  THINBIT_INLINE static Words splat_quad(Vector<uint32_t, 4> quad,
                                         std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(quad, quad, (Lane % 4)...);
  }
  template <class T>
  THINBIT_INLINE static Floats to_floats(T integers) {
    return __builtin_convertvector(__builtin_convertvector(integers, Ints), Floats);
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

  template <int Distance = 1, class T>
  THINBIT_INLINE static void transpose(T (&square)[lanes]) {
    if constexpr (Distance < lanes) {
      const Ints is_second = (lane_numbers() & Distance) != 0;
      THINBIT_UNROLL
      for (int i = 0; i < lanes; ++i) {
        if ((i & Distance) != 0) continue;
        const T first = square[i];
        square[i] = is_second ? swap<Distance>(square[i + Distance]) : first;
        square[i + Distance] = is_second ? square[i + Distance] : swap<Distance>(first);
      }
      transpose<2 * Distance>(square);
    }
  }

  // Each lane gets the result for all of them.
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

  // Lane i of the result is all the lanes of vectors[i], combined. Overwrites the vectors.
  template <int Distance = 1, class T, class Combine>
  THINBIT_INLINE static T reduce_each(T (&vectors)[lanes], Combine combine) {
    if constexpr (Distance < lanes) {
      const Ints is_second = (lane_numbers() & Distance) != 0;
      THINBIT_UNROLL
      for (int i = 0; i < lanes / Distance / 2; ++i) {
        const T first = vectors[2 * i];
        const T second = vectors[2 * i + 1];
        vectors[i] =
            combine(is_second ? second : first, swap<Distance>(is_second ? first : second));
      }
      return reduce_each<2 * Distance>(vectors, combine);
    }
    return vectors[0];
  }
  template <class T>
  THINBIT_INLINE static T sum_each(T (&vectors)[lanes]) {
    return reduce_each(vectors, [](T a, T b) { return a + b; });
  }

  // Adding this to a float below 2^22 leaves the nearest integer in the low bits.
  static constexpr float rounder = 0x1.8p23F;
  THINBIT_INLINE static Ints integer_in(Floats shifted) {
    return Ints(Words(shifted) - Words(splat(rounder)));
  }

  static constexpr float log2_e = 1.44269504F;

  // For x from -126 to 127. Exactly 1 at 0, and within 2 ulp, or if `Rough`, within 0.01%.
  template <bool Rough = false>
  THINBIT_INLINE static Floats exp2(Floats x) {
    const Floats shifted = x + rounder;
    const Floats rest = x - (shifted - rounder);
    const Floats power = Rough ? polynomial(rest, 1, 0.69328293F, 0.24221096F, 0.05500893F)
                               : polynomial(rest, 1, 0.69314718F, 0.24022651F, 0.055504109F,
                                            0.0096181291F, 0.0013333558F, 0.00015403530F);
    return power * Floats((Words(shifted) + 127) << 23);
  }
  template <class... Higher>
  THINBIT_INLINE static Floats polynomial(Floats x, float constant, Higher... higher) {
    if constexpr (sizeof...(higher) > 0)
      return Isa::fma(polynomial(x, higher...), x, splat(constant));
    return splat(constant);
  }

  // Calls body(offset, lanes in use) over `count` floats, for `Vectors` vectors at a time.
  template <int Vectors = 1, class Body>
  THINBIT_INLINE static void sweep(int64_t count, Body body) {
    int64_t offset = 0;
    constexpr int64_t stride = Vectors * lanes;
    for (; offset + stride <= count; offset += stride) body(offset, stride);
    if (offset < count) body(offset, count - offset);
  }
};

}  // namespace thinbit
