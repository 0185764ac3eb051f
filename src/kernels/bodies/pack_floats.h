// Packs a row of inputs as the floats that a codec multiplies.
#pragma once

#include "kernels/bodies/group_loader.h"
#include "kernels/codecs/codecs.h"

namespace thinbit {

template <class Isa, class Codec>
class FloatPacker {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr int per_word = Codec::inputs_per_word;

 public:
  // For float weights.
  [[gnu::flatten]] static void run(const PanelLayout& layout, const float* row, float scale,
                                   std::byte* packed) {
    S::template sweep<per_word>(layout.inputs, [&](int64_t i, int64_t count) {
      Floats inputs[per_word] = {};
      __builtin_memcpy(inputs, row + i, count * sizeof(float));
      THINBIT_UNROLL
      for (auto& vector : inputs) vector *= scale;
      S::store(packed + i / per_word * 4, Codec::pack(inputs), (count + 3) / 4 * 4 / per_word);
    });
  }

  // For integer weights, which are floats of their level plus `reach`.
  template <int Group>
  [[gnu::flatten]] static void run_groups(const PanelLayout& layout, const float* row, float reach,
                                          std::byte* packed) {
    constexpr int vectors = Group / Isa::lanes;
    constexpr int64_t words = Group / per_word < Isa::lanes ? Group / per_word : Isa::lanes;
    for (int64_t group = 0; group < layout.groups; ++group) {
      Floats x[vectors + 1] = {};
      GroupLoader<Isa, Group>::run(layout, row, group, x);
      if constexpr (per_word == 2) {
        THINBIT_UNROLL
        for (Floats& vector : x) vector = swap_middles(vector);
      }
      Floats sums{};
      THINBIT_UNROLL
      for (int i = 0; i < vectors; i += per_word, packed += words * 4) {
        const Words rounded = Codec::pack(x + i);
        sums = Codec::dot(sums, Words{} + Codec::word_of_ones, rounded);
        S::store(packed, rounded, words);
      }
      const float total = S::sum_across(sums)[0];
      S::store(packed, GroupFooter{1, __builtin_bit_cast(uint32_t, -reach* total), 0, total});
      packed += sizeof(GroupFooter);
    }
  }

 private:
  // Each four lanes go into the order 0, 2, 1, 3.
  THINBIT_INLINE static Floats swap_middles(Floats x) {
    return ((S::lane_numbers() + 1) & 2) != 0 ? S::template swap<3>(x) : x;
  }
};

}  // namespace thinbit
