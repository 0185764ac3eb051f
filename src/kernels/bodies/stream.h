// Multiplies a few rows with a strip of weights, which it reads from memory from first to last.
#pragma once

#include "kernels/bodies/factors.h"
#include "kernels/bodies/tile.h"

namespace thinbit {

template <class Isa, class Codec>
class Streamer {
  using S = Simd<Isa>;
  static constexpr int64_t panels = Codec::streaming_panels;

 public:
  THINBIT_INLINE static void run(const PanelLayout& layout, const std::byte* first, Range groups,
                                 Tile tile, int64_t rows, int64_t strip_panels,
                                 std::byte* scratch) {
    for (int64_t done = 0; done < strip_panels; done += panels) {
      if constexpr (Codec::is_integer) {
        run_sections(layout, first + done * layout.panel_bytes, groups, tile, rows, scratch);
      } else {
        multiply_tiles<Isa, Codec, true>(tile, rows, panel_channels);
      }
      tile.weights += panels * tile.panel_bytes;
      tile.sums += panels * panel_channels;
    }
  }

 private:
  // Memory idles while factors are expanded, unless that is brief and something is on its way. So
  // a panel goes in sections, each of which first fetches as many bytes as its factors have.
  THINBIT_INLINE static void run_sections(const PanelLayout& layout, const std::byte* first,
                                          Range groups, Tile tile, int64_t rows,
                                          std::byte* scratch) {
    constexpr int64_t section_groups = 32;
    // Bytes need no decoding, so there is less to cover.
    constexpr int64_t lead = prefetch_bytes / (Codec::block_bytes == 4 * chunk_bytes ? 2 : 1);
    const int64_t section_inputs = section_groups * tile.group;
    const int64_t code_bytes = section_inputs / Codec::block_inputs * Codec::block_bytes;
    const int64_t factor_bytes =
        panels * layout.codes_offset / ((layout.groups - 1) / section_groups + 1);
    // Several panels are several streams, so they fetch the next panels, in one.
    const std::byte* ahead =
        tile.weights + (panels == 1 ? lead : panels * layout.panel_bytes - layout.codes_offset);
    for (int64_t group = groups.begin; group < groups.end; group += section_groups) {
      for (int64_t line = 0; line < factor_bytes; line += chunk_bytes) {
        __builtin_prefetch(ahead + line);
      }
      const Range section{group, S::least(group + section_groups, groups.end)};
      FactorExpander<Isa>::run(layout, first, section, panels, panels, scratch);
      tile.depth = (section.end - section.begin) * tile.group;
      tile.lead = ahead + factor_bytes - tile.weights;
      multiply_tiles<Isa, Codec, true, Codec::streaming_rows>(tile, rows, panels * panel_channels);
      ahead += factor_bytes + panels * code_bytes;
      skip_inputs<Codec>(tile, section_inputs, section_groups);
      tile.adds_to_sums = true;
    }
  }
};

}  // namespace thinbit
