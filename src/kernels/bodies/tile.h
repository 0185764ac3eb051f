// The register tile: a few packed rows times a few panels. Every product in thinbit runs on this.
#pragma once

#include "kernels/vectors.h"
#include "tensor/weight_format.h"

namespace thinbit {

// Weights that come later. They are fetched a little with each group, beside the arithmetic.
struct Upcoming {
  const std::byte* next;
  const std::byte* end;
  int64_t bytes_per_group;
};

struct Tile {
  const std::byte* weights;  // Aligned to a chunk.
  int64_t panel_bytes;
  const std::byte* inputs;
  int64_t input_stride;  // In bytes.
  int64_t depth;         // How many inputs, padded.
  int group;
  float* sums;                   // Its rows are sum_stride apart.
  bool adds_to_sums = false;     // For float weights.
  Upcoming* upcoming = nullptr;  // For integer weights that are not streamed.
};

inline constexpr int64_t sum_stride = channel_unit;

// A stream of weights from memory is fetched this far ahead.
inline constexpr int64_t prefetch_bytes = 4096;

template <class Isa, class Codec, int Rows, int Panels, bool Streaming>
class TileBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  using Sums = typename Codec::Sums;
  static constexpr int vectors = Panels * Isa::panel_vectors;
  // A group's integer sums come first. The float totals go through memory if there is no room.
  static constexpr bool totals_fit = 2 * Rows * vectors + vectors + 4 <= Isa::registers;

 public:
  [[gnu::noinline]] static void run(const Tile& tile) noexcept {
    TileBody body(tile);
    if constexpr (Codec::is_integer) {
      // The pairs are bound by the number of instructions, and a constant saves some.
      if (Codec::is_paired && tile.group == 64) return body.accumulate_groups(tile, 64);
      body.accumulate_groups(tile, tile.group);
    } else {
      Floats sums[Rows][vectors] = {};
      if (tile.adds_to_sums) each([&](int r, int v) { sums[r][v] = S::load(body.slot(r, v)); });
      body.accumulate(tile.depth, sums);
      each([&](int r, int v) { S::store(body.slot(r, v), sums[r][v]); });
    }
  }

 private:
  THINBIT_INLINE explicit TileBody(const Tile& tile)
      : weights_(tile.weights), panel_bytes_(tile.panel_bytes), results_(tile.sums) {
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      // Hidden from the compiler, which would otherwise add up the strides again for each load.
      rows_[r] = tile.inputs + r * tile.input_stride;
      asm("" : "+r"(rows_[r]));
    }
  }

  template <class Body>
  THINBIT_INLINE static void each(Body body) {
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) body(r, v);
    }
  }

  // Where a vector's lanes start, in a chunk whose elements have `size` bytes.
  THINBIT_INLINE int64_t place(int64_t vector, int64_t size = 4) const {
    return vector / Isa::panel_vectors * panel_bytes_ +
           vector % Isa::panel_vectors * Isa::lanes * size;
  }
  THINBIT_INLINE float* slot(int64_t row, int64_t vector) const {
    return results_ + row * sum_stride + vector * Isa::lanes;
  }
  THINBIT_INLINE Words input(int row, int64_t ahead) const {
    return S::splat_word(rows_[row] + offset_ + ahead);
  }

  THINBIT_INLINE void prefetch(int64_t bytes) const {
    if constexpr (Streaming) {
      THINBIT_UNROLL
      for (int64_t line = 0; line < bytes; line += chunk_bytes) {
        __builtin_prefetch(weights_ + prefetch_bytes + line);
      }
    }
  }

  THINBIT_INLINE static void fetch_some(Upcoming& upcoming) {
    const std::byte* const end = S::least(upcoming.next + upcoming.bytes_per_group, upcoming.end);
    _Pragma("GCC unroll 1") for (; upcoming.next < end; upcoming.next += chunk_bytes)
        __builtin_prefetch(upcoming.next, 0, 2);
  }

  THINBIT_INLINE void decode(int step, Words (&weights)[vectors]) const {
    THINBIT_UNROLL
    for (int v = 0; v < vectors; ++v) weights[v] = Codec::decode(weights_ + place(v), step);
  }

  THINBIT_INLINE void take_step(int step, Sums (&sums)[Rows][vectors]) const {
    Words weights[vectors];
    decode(step, weights);
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Words inputs = input(r, int64_t{step} * 4);
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        sums[r][v] = Codec::dot(sums[r][v], weights[v], inputs);
        Isa::pin(sums[r][v]);
      }
    }
  }

  THINBIT_INLINE void take_pair(int step, Sums (&sums)[Rows][vectors]) const {
    Words first[vectors];
    Words second[vectors];
    decode(step, first);
    decode(step + 1, second);
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Words x1 = input(r, int64_t{step} * 4);
      const Words x2 = input(r, int64_t{step} * 4 + 4);
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        sums[r][v] = Codec::dot_pair(sums[r][v], first[v], second[v], x1, x2);
        Isa::pin(sums[r][v]);
      }
    }
  }

  THINBIT_INLINE void accumulate(int64_t depth, Sums (&sums)[Rows][vectors]) {
    constexpr int64_t block_input_bytes = Codec::steps * 4;
    const int64_t end = offset_ + depth * block_input_bytes / Codec::block_inputs;
    do {
      prefetch(Codec::block_bytes);
      if constexpr (Codec::is_paired) {
        THINBIT_UNROLL
        for (int pair = 0; 2 * pair < Codec::paired_steps; ++pair) {
          take_pair(2 * pair, sums);
          if (Codec::paired_steps + pair < Codec::steps)
            take_step(Codec::paired_steps + pair, sums);
        }
      } else {
        THINBIT_UNROLL
        for (int step = 0; step < Codec::steps; ++step) take_step(step, sums);
      }
      weights_ += Codec::block_bytes;
      offset_ += block_input_bytes;
    } while (offset_ < end);
  }

  THINBIT_INLINE Floats total(int row, int vector) const {
    return totals_fit ? totals_[row][vector] : S::load(slot(row, vector));
  }
  THINBIT_INLINE void set_total(int row, int vector, Floats value) {
    if constexpr (totals_fit) {
      totals_[row][vector] = value;
    } else {
      S::store(slot(row, vector), value);
    }
  }

  THINBIT_INLINE void accumulate_groups(const Tile& tile, int64_t group) {
    const std::byte* const channel_scales = weights_;
    const std::byte* scales = nullptr;
    each([&](int r, int v) { set_total(r, v, Floats{}); });
    prefetch(chunk_bytes);
    weights_ += chunk_bytes;
    for (int64_t left = tile.depth; left > 0; left -= group) {
      if (scales == nullptr) {
        prefetch(chunk_bytes);
        scales = weights_;
        weights_ += chunk_bytes;
      }
      if constexpr (!Streaming) fetch_some(*tile.upcoming);
      Sums sums[Rows][vectors];
      start_group(group, sums);
      accumulate(group, sums);
      add_scaled(sums, scales);
      offset_ += sizeof(GroupFooter);
      // A chunk holds the scales of two groups.
      const bool was_first = reinterpret_cast<uintptr_t>(scales) % chunk_bytes == 0;
      scales = was_first ? scales + chunk_bytes / 2 : nullptr;
    }
    each([&](int r, int v) {
      S::store(slot(r, v), total(r, v) * S::load(channel_scales + place(v)));
    });
  }

  THINBIT_INLINE void start_group(int64_t group, Sums (&sums)[Rows][vectors]) {
    if constexpr (Codec::is_paired) {
      each([&](int r, int v) { sums[r][v] = Codec::decode(weights_ + place(v), 0); });
      weights_ += chunk_bytes;
    } else {
      each([&](int r, int v) { sums[r][v] = input(r, group + offsetof(GroupFooter, start)); });
    }
  }

  THINBIT_INLINE void add_scaled(const Sums (&sums)[Rows][vectors], const std::byte* scales) {
    Floats weight_scales[vectors];
    THINBIT_UNROLL
    for (int v = 0; v < vectors; ++v) weight_scales[v] = Isa::load_f16(scales + place(v, 2));
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto scale = Floats(input(r, offsetof(GroupFooter, scale)));
      const auto bias = Floats(input(r, offsetof(GroupFooter, scaled_bias)));
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Floats sum = Codec::scaled(sums[r][v], scale, bias);
        set_total(r, v, Isa::fma(sum, weight_scales[v], total(r, v)));
      }
    }
  }

  const std::byte* weights_;
  int64_t panel_bytes_;
  float* results_;
  const std::byte* rows_[Rows];
  int64_t offset_ = 0;  // Into each row.
  Floats totals_[Rows][vectors];
};

// Fills tile.sums for `rows` rows, at most Isa::tile_rows, and at least `channels` channels.
// Streaming suits weights that are read once: it takes one panel at a time, and prefetches.
template <class Isa, class Codec, bool Streaming, int Rows = Isa::tile_rows>
THINBIT_INLINE void multiply_tiles(Tile tile, int64_t rows, int64_t channels) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_tiles<Isa, Codec, Streaming, Rows - 1>(tile, rows, channels);
  }
  constexpr int panels = Streaming           ? 1
                         : Codec::is_integer ? Isa::integer_panels
                                             : Isa::float_panels;
  for (int64_t done = 0; done < channels; done += panels * panel_channels) {
    TileBody<Isa, Codec, Rows, panels, Streaming>::run(tile);
    tile.weights += panels * tile.panel_bytes;
    tile.sums += panels * panel_channels;
  }
}

}  // namespace thinbit
