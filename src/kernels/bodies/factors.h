// Turns the scales and offsets of integer panels into plain floats, so that the register tile is
// the same for every way of storing them: weight = level x scale + offset.
//
// For each tile in turn, each group has the scales of the tile's channels, and then any offsets.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vectors.h"

namespace thinbit {

template <class Isa>
class FactorExpander {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr int64_t lanes = Isa::lanes;

 public:
  // For some groups of `panels` panels, in tiles of `tile_width` panels. The groups start a
  // two_level_span. Returns the end.
  [[gnu::flatten, gnu::noinline]] static std::byte* run(const PanelLayout& layout,
                                                        const std::byte* panel, Range groups,
                                                        int64_t panels, int64_t tile_width,
                                                        std::byte* to) {
    auto* const factors = reinterpret_cast<float*>(to);
    const int64_t width = tile_width * panel_channels;
    const int64_t stride = layout.format.offsets == Offsets::none ? width : 2 * width;
    const int64_t tile_factors = (groups.end - groups.begin) * stride;
    const auto reach = static_cast<float>(layout.reach);
    for (int64_t index = 0; index < panels; ++index, panel += layout.factor_stride) {
      float* const first =
          factors + index / tile_width * tile_factors + index % tile_width * panel_channels;
      const auto scale = [=](int64_t group, int64_t lane) {
        return first + (group - groups.begin) * stride + lane;
      };
      each_factor(layout, panel, layout.scales, groups,
                  [=](int64_t group, int64_t lane, Floats factor) {
                    S::store(scale(group, lane), factor);
                  });
      if (layout.format.offsets == Offsets::minimum) {
        each_factor(
            layout, panel, layout.offsets, groups, [=](int64_t group, int64_t lane, Floats least) {
              S::store(scale(group, lane) + width, S::load(scale(group, lane)) * reach + least);
            });
      } else if (layout.format.offsets == Offsets::zero_point) {
        each_number<uint8_t>(panel + layout.offsets.fine, groups,
                             [=](int64_t group, int64_t lane, auto zero) {
                               S::store(scale(group, lane) + width,
                                        S::load(scale(group, lane)) * (reach - S::to_floats(zero)));
                             });
      }
    }
    return reinterpret_cast<std::byte*>(factors + panels / tile_width * tile_factors);
  }

 private:
  // Calls take(row, first lane, numbers) for some rows of a table.
  template <class Number, class Take>
  THINBIT_INLINE static void each_number(const std::byte* table, Range rows, Take take) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const std::byte* const numbers = table + row * panel_channels * sizeof(Number);
      THINBIT_UNROLL
      for (int64_t lane = 0; lane < panel_channels; lane += lanes) {
        take(row, lane, S::template load<Vector<Number, lanes>>(numbers + lane * sizeof(Number)));
      }
    }
  }

  // Calls take(group, first lane, coarse x fine).
  template <class Take>
  THINBIT_INLINE static void each_factor(const PanelLayout& layout, const std::byte* panel,
                                         PanelLayout::FactorTable table, Range groups, Take take) {
    const std::byte* const fine = panel + table.fine;
    Floats coarse[Isa::panel_vectors];
    switch (layout.format.scales) {
      case Scales::f16:
        each_number<float>(panel + table.coarse, {0, 1},
                           [&](int64_t, int64_t lane, Floats x) { coarse[lane / lanes] = x; });
        return each_number<uint16_t>(fine, groups, [&](int64_t group, int64_t lane, auto bits) {
          take(group, lane, coarse[lane / lanes] * Isa::load_f16(&bits));
        });
      case Scales::channel:
        return each_number<float>(panel + table.coarse, {0, 1}, [&](int64_t, int64_t lane, auto x) {
          for (int64_t group = groups.begin; group < groups.end; ++group) take(group, lane, x);
        });
      case Scales::two_level:
        for (int64_t begin = groups.begin, count = two_level_span / layout.format.group;
             begin < groups.end; begin += count) {
          const int64_t span = begin * layout.format.group / two_level_span;
          each_number<uint16_t>(panel + table.coarse, {span, span + 1},
                                [&](int64_t, int64_t lane, auto bits) {
                                  coarse[lane / lanes] = Isa::load_f16(&bits);
                                });
          each_number<int8_t>(fine, {begin, S::least(begin + count, groups.end)},
                              [&](int64_t group, int64_t lane, auto bytes) {
                                take(group, lane, coarse[lane / lanes] * S::to_floats(bytes));
                              });
        }
        return;
      case Scales::bf16:
        return each_number<uint16_t>(fine, groups, [&](int64_t group, int64_t lane, auto bits) {
          take(group, lane, Floats(__builtin_convertvector(bits, typename Isa::Words) << 16));
        });
      case Scales::f32:
        return each_number<float>(fine, groups, take);
    }
  }
};

}  // namespace thinbit
