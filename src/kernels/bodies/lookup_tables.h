// Makes the tables that the lookup reads, from a group of int8 inputs.
#pragma once

#include "kernels/vectors.h"
#include "tensor/panel_layout.h"

namespace thinbit {

// An entry is this plus those of four inputs whose bits are set in its index, so it has ten bits.
// A table is the low five bits of its 16 entries, a byte each, and then the high five.
inline constexpr int table_bias = 512;
inline constexpr int table_half_bits = 5;
inline constexpr int64_t table_bytes = 32;
inline constexpr int64_t group_table_bytes = max_group / index_inputs * table_bytes;

template <class Isa>
class TableMaker {
  using S = Simd<Isa>;
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  static constexpr int vectors = Isa::panel_vectors;

 public:
  // Returns the group's footer, with a start from which lookups reach the dot products' very sums.
  THINBIT_INLINE static GroupFooter run(const PanelLayout& layout, const std::byte* inputs,
                                        std::byte* tables) {
    const int group = layout.format.group;
    Words sums{};
    for (int input = 0; input < group; input += 2 * index_inputs, tables += 2 * table_bytes) {
      sums += make_two(inputs + input, tables);
    }
    const int biases = table_bias * group / index_inputs;
    const int total = static_cast<int>(sums[Isa::lanes - 1]) - biases;
    auto footer = S::template load<GroupFooter>(inputs + group);
    // Short sums start from two halves, which may have wrapped around.
    if constexpr (Isa::has_short_sums) footer.start = total * -layout.reach;
    footer.start += total * (layout.reach + layout.lowest_level) -
                    biases * layout.level_step * ((1 << layout.bits) - 1);
    return footer;
  }

 private:
  // Returns the sum of their last vectors, which end with the entry that takes every input.
  THINBIT_INLINE static Words make_two(const std::byte* inputs, std::byte* tables) {
    Ints halves[4 * vectors];
    Words sums{};
    THINBIT_UNROLL
    for (int64_t table = 0; table < 2; ++table) {
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Words takes = Words(S::lane_numbers() + v * Isa::lanes) * index_spreader & each_byte;
        const Words entries =
            Isa::dot(Words{} + table_bias, takes, S::splat_word(inputs + table * index_inputs));
        halves[2 * table * vectors + v] = Ints(entries & ((1U << table_half_bits) - 1));
        halves[(2 * table + 1) * vectors + v] = Ints(entries >> table_half_bits);
        if (v == vectors - 1) sums += entries;
      }
    }
    THINBIT_UNROLL
    for (int64_t i = 0; i < vectors; ++i) {
      Isa::store_bytes(halves + 4 * i, tables + i * Isa::vector_bytes);
    }
    return sums;
  }
};

}  // namespace thinbit
