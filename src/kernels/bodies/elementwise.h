// Kernels on one row of floats.
#pragma once

#include "kernels/bodies/activations.h"

namespace thinbit {

template <class Isa>
class Elementwise {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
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
        S::store(out + i, Activator<Isa>::template of<constant.value>(S::load(in + i, n)), n);
      });
    });
  }

  [[gnu::flatten]] static void rms_norm(const float* in, const float* weight, float epsilon,
                                        float* out, int64_t count) noexcept {
    const float mean =
        mean_of(in, count, [](Floats x, Floats sum, int64_t) { return Isa::fma(x, x, sum); });
    const float scale = 1 / __builtin_sqrtf(mean + epsilon);
    S::sweep(count, [&](int64_t i, int64_t n) {
      S::store(out + i, S::load(in + i, n) * scale * S::load(weight + i, n), n);
    });
  }

  [[gnu::flatten]] static void layer_norm(const float* in, const float* weight, const float* bias,
                                          float epsilon, float* out, int64_t count) noexcept {
    const float mean = mean_of(in, count, [](Floats x, Floats sum, int64_t) { return sum + x; });
    const float variance = mean_of(in, count, [&](Floats x, Floats sum, int64_t n) {
      x = first(n, x - mean, Floats{});
      return Isa::fma(x, x, sum);
    });
    const float scale = 1 / __builtin_sqrtf(variance + epsilon);
    S::sweep(count, [&](int64_t i, int64_t n) {
      const Floats x = (S::load(in + i, n) - mean) * scale;
      S::store(out + i, Isa::fma(x, S::load(weight + i, n), S::load(bias + i, n)), n);
    });
  }

  [[gnu::flatten]] static void softmax(const float* in, float* out, int64_t count) noexcept {
    Floats largest = S::splat(in[0]);
    S::sweep(count, [&](int64_t i, int64_t n) {
      largest = S::greatest(first(n, S::load(in + i, n), largest), largest);
    });
    largest = S::max_across(largest);
    Floats sums{};
    S::sweep(count, [&](int64_t i, int64_t n) {
      const Floats power = (S::load(in + i, n) - largest) * S::log2_e;
      const Floats weights = power < -125 ? Floats{} : S::exp2(power);
      sums += first(n, weights, Floats{});
      S::store(out + i, weights, n);
    });
    const Floats inverse = 1 / S::sum_across(sums);
    S::sweep(count,
             [&](int64_t i, int64_t n) { S::store(out + i, S::load(out + i, n) * inverse, n); });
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
      largest = S::greatest(first(n, x, largest), largest);
      poison += x * 0;
    });
    return S::max_across(largest)[0] + S::sum_across(poison)[0];
  }

 private:
  THINBIT_INLINE static Floats first(int64_t count, Floats values, Floats rest) {
    return S::lane_numbers() < static_cast<int>(count) ? values : rest;
  }

  // add_to(values, sums, lanes in use) gives the new sums.
  template <class AddTo>
  THINBIT_INLINE static float mean_of(const float* in, int64_t count, AddTo add_to) {
    Floats sums[2] = {};
    S::sweep(count, [&](int64_t i, int64_t n) {
      // Two chains take turns, to hide the latency of the addition.
      const Floats next = add_to(S::load(in + i, n), sums[0], n);
      sums[0] = sums[1];
      sums[1] = next;
    });
    return S::sum_across(sums[0] + sums[1])[0] / static_cast<float>(count);
  }
};

}  // namespace thinbit
