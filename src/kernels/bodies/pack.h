// Packs a row of inputs for a weight format: pads it, and for integers rotates and quantizes it.
#pragma once

#include "kernels/codecs/codecs.h"
#include "kernels/vectors.h"
#include "tensor/weight_format.h"

namespace thinbit {

template <class Isa>
class PackBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  static constexpr int lanes = Isa::lanes;

 public:
  static void run(const PanelLayout& layout, const float* row, std::byte* packed) noexcept {
    if (layout.groups == 0) {
      with_float_codec<Isa>(layout.format.encoding, [&]<class Codec>(Codec) {
        pack_floats<Codec>(layout, row, 1, packed);
      });
    } else if (layout.format.group == 32) {
      pack_groups<32>(layout, row, packed);
    } else if (layout.format.group == 64) {
      pack_groups<64>(layout, row, packed);
    } else {
      pack_groups<max_group>(layout, row, packed);
    }
  }

  template <class Codec>
  [[gnu::flatten]] static void pack_floats(const PanelLayout& layout, const float* row, float scale,
                                           std::byte* packed) {
    S::sweep(layout.inputs, [&](int64_t i, int64_t count) {
      Codec::pack(S::load(row + i, count) * scale, packed, i, (count + 3) / 4 * 4);
    });
  }

 private:
  template <int Group>
  static void pack_groups(const PanelLayout& layout, const float* row, std::byte* packed) {
    const WeightFormat format = layout.format;
    const bool bounded = Isa::has_short_sums && (format.encoding == Encoding::int8_bounded ||
                                                 format.encoding == Encoding::int4);
    float padded[Group];
    for (int64_t left = layout.inputs; left > 0; left -= Group) {
      if (left < Group) {
        __builtin_memset(padded, 0, sizeof padded);
        __builtin_memcpy(padded, row, left * sizeof(float));
        row = padded;
      }
      Floats x[Group / lanes];
      THINBIT_UNROLL
      for (Floats& vector : x) {
        vector = S::load(row);
        row += lanes;
      }
      if (format.rotated) rotate(x);
      quantize(x, bounded, packed);
      packed += Group + sizeof(GroupFooter);
    }
  }

  template <int Distance = 1>
  THINBIT_INLINE static Floats hadamard_within(Floats x) {
    if constexpr (Distance < lanes) {
      const Floats signs = (S::lane_numbers() & Distance) == 0 ? S::splat(1) : S::splat(-1);
      return hadamard_within<2 * Distance>(Isa::fma(x, signs, S::template swap<Distance>(x)));
    }
    return x;
  }

  template <int Count>
  THINBIT_INLINE static void rotate(Floats (&x)[Count]) {
    const auto* signs = reinterpret_cast<const float*>(&rotation_signs);
    THINBIT_UNROLL
    for (int64_t i = 0; i < Count; ++i) x[i] = hadamard_within(x[i] * S::load(signs + i * lanes));
    THINBIT_UNROLL
    for (int distance = 1; distance < Count; distance *= 2) {
      THINBIT_UNROLL
      for (int i = 0; i < Count; ++i) {
        if ((i & distance) != 0) continue;
        const Floats difference = x[i] - x[i + distance];
        x[i] += x[i + distance];
        x[i + distance] = difference;
      }
    }
  }

  // Lanes 0 and 2 get the sums over the two halves of a group (see half_of).
  template <class T>
  THINBIT_INLINE static T sum_halves(T x) {
    return S::template sum_across<4>(x + S::template swap<1>(x));
  }

  // The smallest scale that keeps each input within 127, whichever way the rounding goes. Short
  // sums also need each pair's sum within 128 and, if `bounded`, each half within half_group_norm.
  template <int Count>
  THINBIT_INLINE static float choose_scale(const Floats (&x)[Count], bool bounded) {
    Floats peak{};
    // The floor covers squares that underflow, and a group of zeros.
    Floats squares = S::splat(1e-33F);
    THINBIT_UNROLL
    for (const Floats& vector : x) {
      peak = S::greatest(peak, S::abs(vector));
      if constexpr (Isa::has_short_sums) {
        peak = S::greatest(peak, S::abs(vector + S::template swap<1>(vector)));
      }
      squares = Isa::fma(vector, vector, squares);
    }
    const float for_peak = S::max_across(peak)[0] * (1 / 126.99F) + 1e-35F;
    // A NaN must reach the scale, and only the squares keep it.
    squares = sum_halves(squares);
    if (!bounded) return for_peak + (squares[0] + squares[2]) * 0;
    const float room = half_group_norm - 0.01F - __builtin_sqrtf(Count * lanes / 2.0F) / 2;
    const float for_norm = __builtin_sqrtf(S::greatest(squares[0], squares[2])) * (1 / room);
    return S::greatest(for_peak, for_norm) + squares[0] * 0;
  }

  template <int Count>
  THINBIT_INLINE static void quantize(const Floats (&x)[Count], bool bounded, std::byte* packed) {
    const float scale = choose_scale(x, bounded);
    const float inverse = 1 / scale;
    // store_bytes takes four vectors at once.
    constexpr int padded_count = Count < 4 ? 4 : Count;
    Ints levels[padded_count] = {};
    typename Isa::Words sums{};
    THINBIT_UNROLL
    for (int i = 0; i < Count; ++i) {
      levels[i] = S::round(x[i] * inverse);
      sums += typename Isa::Words(levels[i]);
    }
    std::byte bytes[padded_count * lanes];
    THINBIT_UNROLL
    for (int64_t i = 0; i < Count; i += 4) Isa::store_bytes(levels + i, bytes + i * lanes);
    __builtin_memcpy(packed, bytes, size_t{Count} * lanes);

    sums = sum_halves(sums) * static_cast<uint32_t>(-level_offset);
    const uint32_t start = bounded ? (sums[0] & 0xffff) | sums[2] << 16 : sums[0] + sums[2];
    S::store(packed + int64_t{Count} * lanes, GroupFooter{scale, static_cast<int32_t>(start)});
  }
};

}  // namespace thinbit
