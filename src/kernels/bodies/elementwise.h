// Kernels on one row of floats.
#pragma once

#include <type_traits>

#include "kernels/kernels.h"
#include "kernels/vectors.h"

namespace thinbit {

template <class Isa>
class Elementwise {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  THINBIT_INLINE static Floats activated(Activation kind, Floats x) {
    if (kind == Activation::none) return x;
    // Written so that a NaN stays one.
    if (kind == Activation::relu) return x < 0 ? Floats{} : x;
    if (kind == Activation::squared_relu) return x < 0 ? Floats{} : x * x;
    // The others are x times a sigmoid, since (1 + tanh(u)) / 2 = sigmoid(2 u).
    Floats slope = S::splat(-S::log2_e);
    if (kind == Activation::gelu_tanh) {
      slope = S::polynomial(x * x, -1.59576912F * S::log2_e, -0.0713548163F * S::log2_e);
    }
    return x / (1 + S::exp2(S::least(S::splat(127), S::greatest(S::splat(-40), x * slope))));
  }

  // Calls body with the kind as a constant, so that its loops are free of tests.
  template <int Index = 0, class Body>
  THINBIT_INLINE static void with_activation(Activation kind, Body body) {
    constexpr auto listed = static_cast<Activation>(Index);
    if constexpr (Index + 1 < activation_count) {
      if (kind != listed) return with_activation<Index + 1>(kind, body);
    }
    body(std::integral_constant<Activation, listed>{});
  }

  [[gnu::flatten]] static void add(const float* a, const float* b, float* out,
                                   int64_t count) noexcept {
    S::sweep(count, [&](int64_t i, int64_t n) {
      S::store(out + i, S::load(a + i, n) + S::load(b + i, n), n);
    });
  }

  [[gnu::flatten]] static void multiply(const float* a, const float* b, float* out,
                                        int64_t count) noexcept {
    S::sweep(count, [&](int64_t i, int64_t n) {
      S::store(out + i, S::load(a + i, n) * S::load(b + i, n), n);
    });
  }

  [[gnu::flatten]] static void multiply_add(const float* a, const float* b, const float* c,
                                            float* out, int64_t count) noexcept {
    S::sweep(count, [&](int64_t i, int64_t n) {
      S::store(out + i, Isa::fma(S::load(a + i, n), S::load(b + i, n), S::load(c + i, n)), n);
    });
  }

  [[gnu::flatten]] static void activate(Activation kind, const float* in, float* out,
                                        int64_t count) noexcept {
    with_activation(kind, [&](auto constant) {
      S::sweep(count, [&](int64_t i, int64_t n) {
        S::store(out + i, activated(constant.value, S::load(in + i, n)), n);
      });
    });
  }

  [[gnu::flatten]] static void rms_norm(const float* in, const float* weight, float epsilon,
                                        float* out, int64_t count) noexcept {
    Floats squares[2] = {};
    S::sweep(count, [&](int64_t i, int64_t n) {
      // Two chains take turns, to hide the latency of the addition.
      const Floats x = S::load(in + i, n);
      const Floats next = Isa::fma(x, x, squares[0]);
      squares[0] = squares[1];
      squares[1] = next;
    });
    const float mean = S::sum_across(squares[0] + squares[1])[0] / static_cast<float>(count);
    const float scale = 1 / __builtin_sqrtf(mean + epsilon);
    S::sweep(count, [&](int64_t i, int64_t n) {
      S::store(out + i, S::load(in + i, n) * scale * S::load(weight + i, n), n);
    });
  }

  [[gnu::flatten]] static void rope(const float* in, const float* table, float* out,
                                    int64_t half) noexcept {
    S::sweep(half, [&](int64_t i, int64_t n) {
      const Floats first = S::load(in + i, n);
      const Floats second = S::load(in + half + i, n);
      const Floats cosine = S::load(table + i, n);
      const Floats sine = S::load(table + half + i, n);
      S::store(out + i, first * cosine - second * sine, n);
      S::store(out + half + i, second * cosine + first * sine, n);
    });
  }

  [[gnu::flatten]] static float maximum(const float* in, int64_t count) noexcept {
    Floats largest = S::splat(in[0]);
    Floats poison{};
    S::sweep(count, [&](int64_t i, int64_t n) {
      const Floats x = S::load(in + i, n);
      largest = S::greatest(S::lane_numbers() < static_cast<int>(n) ? x : largest, largest);
      poison += x * 0;
    });
    return S::max_across(largest)[0] + S::sum_across(poison)[0];
  }
};

}  // namespace thinbit
