// The activation functions. Each keeps a NaN.
#pragma once

#include <type_traits>

#include "kernels/finish.h"
#include "kernels/vectors.h"

namespace thinbit {

// Calls body with the kind as a constant, so that its loops are free of tests. The kind is below
// End.
template <int End = activation_count, int Index = 0, class Body>
THINBIT_INLINE void with_activation(Activation kind, Body body) {
  constexpr auto listed = static_cast<Activation>(Index);
  if constexpr (Index + 1 < End) {
    if (kind != listed) return with_activation<End, Index + 1>(kind, body);
  }
  body(std::integral_constant<Activation, listed>{});
}

template <class Isa>
class Activator {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;

 public:
  template <int Count>
  THINBIT_INLINE static void run(Activation kind, Floats (&values)[Count]) {
    with_activation(kind, [&](auto constant) THINBIT_LAMBDA {
      if constexpr (constant.value >= Activation::rough_silu)
        return run_rough<constant.value>(values);
      THINBIT_UNROLL
      for (Floats& x : values) x = of<constant.value>(x);
    });
  }

  template <Activation Kind>
  THINBIT_INLINE static Floats of(Floats x) {
    using enum Activation;
    if constexpr (Kind == none) return x;
    if constexpr (Kind == relu) return S::greatest(Floats{}, x);
    if constexpr (Kind == squared_relu) return x < 0 ? Floats{} : x * x;
    if constexpr (Kind == relu6) return clamp(x, 0, 6);
    if constexpr (Kind == hard_sigmoid) return clamp(S::polynomial(x, 0.5F, 1.0F / 6), 0, 1);
    if constexpr (Kind == hard_swish) return x * of<hard_sigmoid>(x);
    if constexpr (Kind == sigmoid) return 1 / one_plus_exp2(x * -S::log2_e);
    if constexpr (Kind == silu) return x / one_plus_exp2(x * -S::log2_e);
    if constexpr (Kind == gelu_tanh) {
      // (1 + tanh(u)) / 2 = sigmoid(2 u)
      const Floats slope =
          S::polynomial(x * x, -1.59576912F * S::log2_e, -0.0713548163F * S::log2_e);
      return x / one_plus_exp2(x * slope);
    }
    if constexpr (Kind == gelu) {
      // The normal distribution's tail, by formula 7.1.26 of Abramowitz and Stegun.
      const Floats size = S::least(S::splat(12), S::abs(x));
      const Floats t = 1 / S::polynomial(size, 1, 0.231641888F);
      const Floats tail =
          S::polynomial(t, 0.127414796F, -0.142248368F, 0.710706871F, -0.726576014F, 0.530702715F) *
          t * S::exp2(size * size * (-S::log2_e / 2));
      return Isa::fma(-size, tail, of<relu>(x));
    }
    if constexpr (Kind == mish) {
      // tanh(log(1 + e)) = n / (n + 2)
      const Floats e = S::exp2(clamp(x * S::log2_e, -100, 30));
      const Floats n = e * (e + 2);
      return x * (n / (n + 2));
    }
    if constexpr (Kind >= rough_silu) {
      Floats values[1] = {x};
      run_rough<Kind>(values);
      return values[0];
    }
  }

 private:
  // relu(x) - |x| tail(|x|), where the tail falls from a half and is a polynomial's fourth power,
  // fitted for the least largest error. The vectors take each step together, to hide its latency.
  template <Activation Kind, int Count>
  THINBIT_INLINE static void run_rough(Floats (&values)[Count]) {
    constexpr bool is_silu = Kind == Activation::rough_silu;
    constexpr float terms[2][6] = {{-5.65507416e-4F, 3.48174152e-3F, 6.50170141e-3F, -0.051894384F,
                                    -0.167311671F, 0.840896415F},
                                   {2.8999551e-5F, -7.95868625e-4F, 7.68546202e-3F, -0.0234304081F,
                                    -0.104515019F, 0.840896415F}};
    Floats sizes[Count];
    Floats roots[Count];
    const auto each = [&](auto body) THINBIT_LAMBDA {
      THINBIT_UNROLL
      for (int i = 0; i < Count; ++i) body(values[i], sizes[i], roots[i]);
    };
    each([&](Floats x, Floats& size, Floats& root) THINBIT_LAMBDA {
      size = S::least(S::abs(x), S::splat(is_silu ? 9.95F : 4.25F));
      root = S::splat(terms[is_silu][0]);
    });
    THINBIT_UNROLL
    for (int term = 1; term < 6; ++term) {
      each([&](Floats, Floats size, Floats& root) THINBIT_LAMBDA {
        root = Isa::fma(root, size, S::splat(terms[is_silu][term]));
        S::pin(root);
      });
    }
    each([](Floats, Floats, Floats& root) THINBIT_LAMBDA { S::pin(root *= root); });
    each([](Floats, Floats& size, Floats root) THINBIT_LAMBDA { S::pin(size *= root); });
    each([](Floats& x, Floats size, Floats root)
             THINBIT_LAMBDA { S::pin(x = Isa::fma(-size, root, of<Activation::relu>(x))); });
  }

  THINBIT_INLINE static Floats clamp(Floats x, float lowest, float highest) {
    return S::least(S::splat(highest), S::greatest(S::splat(lowest), x));
  }
  THINBIT_INLINE static Floats one_plus_exp2(Floats x) { return 1 + S::exp2(clamp(x, -40, 127)); }
};

}  // namespace thinbit
