// Packs a row of inputs for a weight format: pads it, and for integers rotates and quantizes it.
#pragma once

#include "kernels/codecs/codecs.h"
#include "kernels/vectors.h"
#include "tensor/weight_format.h"

namespace thinbit {

// Takes as many groups at once as a vector has lanes. Each group's scale and sums then have a lane,
// where one group at a time would wait for every horizontal sum.
template <class Isa, int Group, bool ShortSums, int Limit>
class GroupPacker {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  static constexpr int lanes = Isa::lanes;
  static constexpr int vectors = Group / lanes;
  static constexpr int64_t packed_bytes = Group + sizeof(GroupFooter);
  static constexpr bool is_paired = Limit < 127;

 public:
  [[gnu::flatten]] static void run(const PanelLayout& layout, const float* row, std::byte* packed) {
    for (int64_t first = 0; first < layout.groups; first += lanes) {
      const int64_t count = S::least(layout.groups - first, int64_t{lanes});
      Floats x[lanes][vectors];
      for (int64_t g = 0; g < count; ++g) {
        load(row + (first + g) * Group, layout.inputs - (first + g) * Group, layout.format.rotated,
             x[g]);
      }
      quantize(x, count, choose_scales(x, count), packed + first * packed_bytes);
    }
  }

 private:
  using Values = Floats[vectors];

  THINBIT_INLINE static void load(const float* row, int64_t left, bool rotated, Values& result) {
    float padded[Group];
    if (left < Group) {
      __builtin_memset(padded, 0, sizeof padded);
      __builtin_memcpy(padded, row, left * sizeof(float));
      row = padded;
    }
    Values x;
    THINBIT_UNROLL
    for (int64_t i = 0; i < vectors; ++i) x[i] = S::load(row + i * lanes);
    if (rotated) rotate(x);
    THINBIT_UNROLL
    for (int i = 0; i < vectors; ++i) result[i] = x[i];
  }

  template <int Distance = 1>
  THINBIT_INLINE static Floats hadamard_within(Floats x) {
    if constexpr (Distance < lanes) {
      const Floats signs = (S::lane_numbers() & Distance) == 0 ? S::splat(1) : S::splat(-1);
      return hadamard_within<2 * Distance>(Isa::fma(x, signs, S::template swap<Distance>(x)));
    }
    return x;
  }

  THINBIT_INLINE static void rotate(Values& x) {
    const auto* signs = reinterpret_cast<const float*>(&rotation_signs);
    THINBIT_UNROLL
    for (int64_t i = 0; i < vectors; ++i) x[i] = hadamard_within(x[i] * S::load(signs + i * lanes));
    THINBIT_UNROLL
    for (int distance = 1; distance < vectors; distance *= 2) {
      THINBIT_UNROLL
      for (int i = 0; i < vectors; ++i) {
        if ((i & distance) != 0) continue;
        const Floats difference = x[i] - x[i + distance];
        x[i] += x[i + distance];
        x[i + distance] = difference;
      }
    }
  }

  // The lanes of one half of a group (see half_of), with the rest zero.
  template <class T>
  THINBIT_INLINE static T half(int which, T x) {
    return (S::lane_numbers() & 2) == 2 * which ? x : T{};
  }

  // The smallest scales that keep each input within Limit, whichever way the rounding goes. Without
  // a byte dot product each pair's sum must be within 128 too, and short sums need half_group_norm.
  THINBIT_INLINE static Floats choose_scales(const Values* x, int64_t count) {
    // As integers, magnitudes keep their order and NaN is the largest, so it reaches the scale.
    Ints peaks[lanes] = {};
    Floats squares[2][lanes] = {};
    for (int64_t g = 0; g < count; ++g) {
      Ints peak{};
      // The floor covers squares that underflow.
      Floats square = S::splat(1e-33F);
      THINBIT_UNROLL
      for (const Floats& vector : x[g]) {
        peak = S::greatest(peak, Ints(S::abs(vector)));
        if constexpr (Isa::has_short_sums) {
          peak = S::greatest(peak, Ints(S::abs(vector + S::template swap<1>(vector))));
        }
        square = Isa::fma(vector, vector, square);
      }
      peaks[g] = peak;
      if constexpr (ShortSums) {
        squares[0][g] = half(0, square);
        squares[1][g] = half(1, square);
      }
    }
    const auto peak =
        Floats(S::reduce_each(peaks, [](Ints a, Ints b) { return S::greatest(a, b); }));
    // The floor covers a group of zeros.
    Floats scales = peak * (1 / (Limit - 0.01F)) + 1e-35F;
    if constexpr (ShortSums) {
      const float room = half_group_norm - 0.01F - __builtin_sqrtf(Group / 2.0F) / 2;
      Floats norms = S::greatest(S::sum_each(squares[0]), S::sum_each(squares[1]));
      THINBIT_UNROLL
      for (int g = 0; g < lanes; ++g) norms[g] = __builtin_sqrtf(norms[g]);
      scales = S::greatest(norms * (1 / room), scales);
    }
    // Two spare bits make the product with Simd::rounder exact.
    return Floats(Words(scales) & ~3U);
  }

  // Of each input that is the first of a pair: x1 (128 - x2). See PairedCodec.
  THINBIT_INLINE static Floats add_pair_terms(Floats terms, Floats levels, int first_input) {
    using Paired = PairedCodec<Isa>;
    const Ints steps = (S::lane_numbers() + first_input) % Paired::block_inputs / 4;
    const Floats more = Isa::fma(levels, level_offset - S::template swap<4>(levels), terms);
    return ((steps < Paired::paired_steps) & (steps % 2 == 0)) ? more : terms;
  }

  THINBIT_INLINE static void quantize(const Values* x, int64_t count, Floats scales,
                                      std::byte* packed) {
    const Floats inverses = 1 / scales;
    Words sums[2][lanes] = {};
    Floats pair_terms[lanes] = {};
    for (int64_t g = 0; g < count; ++g) {
      // store_bytes takes four vectors at once.
      constexpr int padded_count = vectors < 4 ? 4 : vectors;
      Ints levels[padded_count] = {};
      Words sum{};
      Floats terms{};
      THINBIT_UNROLL
      for (int i = 0; i < vectors; ++i) {
        const Floats shifted = Isa::fma(x[g][i], S::splat(inverses[g]), S::splat(S::rounder));
        levels[i] = Ints(Words(shifted) - Words(S::splat(S::rounder)));
        sum += Words(levels[i]);
        if constexpr (is_paired) terms = add_pair_terms(terms, shifted - S::rounder, i * lanes);
      }
      std::byte bytes[padded_count * lanes];
      THINBIT_UNROLL
      for (int64_t i = 0; i < vectors; i += 4) Isa::store_bytes(levels + i, bytes + i * lanes);
      __builtin_memcpy(packed + g * packed_bytes, bytes, Group);
      sums[0][g] = ShortSums ? half(0, sum) : sum;
      if constexpr (ShortSums) sums[1][g] = half(1, sum);
      pair_terms[g] = terms;
    }

    Words starts = -(S::sum_each(sums[0]) * level_offset);
    if constexpr (ShortSums)
      starts = (starts & 0xffff) | -(S::sum_each(sums[1]) * level_offset) << 16;
    Floats biases = S::splat(-S::rounder);
    if constexpr (is_paired) {
      // Plain products start from the rows' terms, so that their sums equal those of the pairs.
      const Floats terms = S::sum_each(pair_terms);
      biases += __builtin_convertvector(Ints(starts), Floats) + terms;
      starts = Words(S::round(-terms));
    }
    if constexpr (!Isa::has_short_sums) starts += Words(S::splat(S::rounder));
    biases *= scales;
    for (int64_t g = 0; g < count; ++g) {
      S::store(packed + g * packed_bytes + Group, GroupFooter{scales[g], starts[g], biases[g]});
    }
  }
};

template <class Isa>
struct PackBody {
  static void run(const PanelLayout& layout, const float* row, std::byte* packed) noexcept {
    with_codec<Isa>(layout.format.encoding, [&]<class Codec>(Codec) {
      if constexpr (!Codec::is_integer) {
        pack_floats<Codec>(layout, row, 1, packed);
      } else if (layout.format.group == 32) {
        Packer<Codec, 32>::run(layout, row, packed);
      } else if (layout.format.group == 64) {
        Packer<Codec, 64>::run(layout, row, packed);
      } else {
        Packer<Codec, max_group>::run(layout, row, packed);
      }
    });
  }

  template <class Codec>
  [[gnu::flatten]] static void pack_floats(const PanelLayout& layout, const float* row, float scale,
                                           std::byte* packed) {
    constexpr int per_word = Codec::inputs_per_word;
    Simd<Isa>::template sweep<per_word>(layout.inputs, [&](int64_t i, int64_t count) {
      typename Isa::Floats inputs[per_word] = {};
      __builtin_memcpy(inputs, row + i, count * sizeof(float));
      THINBIT_UNROLL
      for (auto& vector : inputs) vector *= scale;
      Simd<Isa>::store(packed + i / per_word * 4, Codec::pack(inputs),
                       (count + 3) / 4 * 4 / per_word);
    });
  }

 private:
  template <class Codec, int Group>
  using Packer = GroupPacker<Isa, Group, Codec::has_short_sums, Codec::input_limit>;
};

}  // namespace thinbit
