// Quantizes a row of inputs to int8, group by group, for the codec that many rows would use.
#pragma once

#include "kernels/bodies/group_loader.h"
#include "kernels/codecs/byte_codecs.h"

namespace thinbit {

// Takes as many groups at once as a vector has lanes. Each group's scale and sums then have a lane,
// where one group at a time would wait for every horizontal sum.
template <class Isa, class Codec, int Group>
class BytePacker {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  static constexpr int lanes = Isa::lanes;
  static constexpr int vectors = Group / lanes;
  static constexpr int64_t packed_bytes = Group + sizeof(GroupFooter);

 public:
  [[gnu::flatten]] static void run(const PanelLayout& layout, const float* row, std::byte* packed) {
    for (int64_t first = 0; first < layout.groups; first += lanes) {
      const int64_t count = S::least(layout.groups - first, int64_t{lanes});
      Floats x[lanes][vectors];
      for (int64_t g = 0; g < count; ++g)
        GroupLoader<Isa, Group>::run(layout, row, first + g, x[g]);
      quantize(x, count, choose_scales(x, count, layout.reach), layout.reach,
               packed + first * packed_bytes);
    }
  }

 private:
  using Values = Floats[vectors];

  // The lanes of one half of a group (see half_group_norm), with the rest zero.
  template <class T>
  THINBIT_INLINE static T half(int which, T x) {
    return (S::lane_numbers() & 2) == 2 * which ? x : T{};
  }

  // The smallest scales that keep each input within a byte, whichever way the rounding goes.
  // Without a byte dot product, either each pair's sum must be within 128 too, or short sums bound
  // norms.
  THINBIT_INLINE static Floats choose_scales(const Values* x, int64_t count, int reach) {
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
        if constexpr (Isa::has_short_sums && !Codec::has_short_sums) {
          peak = S::greatest(peak, Ints(S::abs(vector + S::template swap<1>(vector))));
        }
        square = Isa::fma(vector, vector, square);
      }
      peaks[g] = peak;
      if constexpr (Codec::has_short_sums) {
        squares[0][g] = half(0, square);
        squares[1][g] = half(1, square);
      }
    }
    const auto peak =
        Floats(S::reduce_each(peaks, [](Ints a, Ints b) { return S::greatest(a, b); }));
    const auto limit = static_cast<float>(Codec::is_paired ? paired_offset - reach : 127);
    // The floor covers a group of zeros.
    Floats scales = peak * (1 / (limit - 0.01F)) + 1e-35F;
    if constexpr (Codec::has_short_sums) {
      const float root = __builtin_sqrtf(Group / 2.0F);
      const float levels_norm = S::least(root * static_cast<float>(reach), half_group_norm + 0.02F);
      const float room = INT16_MAX / levels_norm - 0.01F - root / 2;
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
    const Ints steps = (S::lane_numbers() + first_input) % Codec::block_inputs / 4;
    const Floats more = Isa::fma(levels, paired_offset - S::template swap<4>(levels), terms);
    return ((steps < Codec::paired_steps) & (steps % 2 == 0)) ? more : terms;
  }

  THINBIT_INLINE static void quantize(const Values* x, int64_t count, Floats scales, int reach,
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
        levels[i] = S::integer_in(shifted);
        sum += Words(levels[i]);
        if constexpr (Codec::is_paired)
          terms = add_pair_terms(terms, shifted - S::rounder, i * lanes);
      }
      std::byte bytes[padded_count * lanes];
      THINBIT_UNROLL
      for (int64_t i = 0; i < vectors; i += 4) Isa::store_bytes(levels + i, bytes + i * lanes);
      __builtin_memcpy(packed + g * packed_bytes, bytes, Group);
      sums[0][g] = Codec::has_short_sums ? half(0, sum) : sum;
      if constexpr (Codec::has_short_sums) sums[1][g] = half(1, sum);
      pair_terms[g] = terms;
    }

    Words totals = S::sum_each(sums[0]);
    Words starts = Codec::drops_reach ? Words{} : totals * -reach;
    if constexpr (Codec::has_short_sums) {
      const Words second = S::sum_each(sums[1]);
      starts = (starts & 0xffff) | second * -reach << 16;
      totals += second;
    }
    Floats biases = S::splat(-S::rounder);
    if constexpr (Codec::is_paired) {
      // Plain products start from the rows' terms, so that their sums equal those of the pairs.
      const Floats terms = S::sum_each(pair_terms);
      biases += terms - S::to_floats(totals) * paired_offset;
      starts += totals * paired_offset - Words(S::integer_in(terms + S::rounder));
    }
    if constexpr (!Isa::has_short_sums) starts += Words(S::splat(S::rounder));
    biases *= scales;
    const Floats scaled_totals = S::to_floats(totals) * scales;
    for (int64_t g = 0; g < count; ++g) {
      S::store(packed + g * packed_bytes + Group,
               GroupFooter{scales[g], starts[g], biases[g], scaled_totals[g]});
    }
  }
};

}  // namespace thinbit
