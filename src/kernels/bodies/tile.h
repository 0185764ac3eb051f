// The register tile: a few packed rows times a few panels. Every product in thinbit runs on this.
#pragma once

#include "kernels/vectors.h"
#include "tensor/weight_format.h"

namespace thinbit {

struct Tile {
  const std::byte* weights;
  int64_t panel_bytes;
  const std::byte* inputs;
  int64_t input_stride;  // In bytes.
  int64_t depth;         // How many inputs, padded.
  int group;
  float* sums;
  int64_t sum_stride;
};

// A stream of weights from memory is fetched this far ahead.
inline constexpr int64_t prefetch_bytes = 2048;

template <class Isa, class Codec, int Rows, int Panels, bool Streaming>
class TileBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  using Sums = typename Codec::Sums;
  static constexpr int vectors = Panels * Isa::panel_vectors;

 public:
  [[gnu::noinline]] static void run(const Tile& tile) noexcept {
    TileBody body(tile);
    Floats totals[Rows][vectors] = {};
    if constexpr (Codec::is_integer) {
      body.accumulate_groups(tile, totals);
    } else {
      body.accumulate(tile.depth, totals);
    }
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        S::store(tile.sums + r * tile.sum_stride + int64_t{v} * Isa::lanes, totals[r][v]);
      }
    }
  }

 private:
  THINBIT_INLINE explicit TileBody(const Tile& tile)
      : weights_(tile.weights),
        panel_bytes_(tile.panel_bytes),
        inputs_(tile.inputs),
        input_stride_(tile.input_stride) {}

  // Where a vector's lanes start, in a chunk whose elements have `size` bytes.
  THINBIT_INLINE int64_t place(int64_t vector, int64_t size = 4) const {
    return vector / Isa::panel_vectors * panel_bytes_ +
           vector % Isa::panel_vectors * Isa::lanes * size;
  }

  THINBIT_INLINE void prefetch(int64_t bytes) const {
    if constexpr (Streaming) {
      THINBIT_UNROLL
      for (int64_t line = 0; line < bytes; line += chunk_bytes) {
        __builtin_prefetch(weights_ + prefetch_bytes + line);
      }
    }
  }

  THINBIT_INLINE void accumulate(int64_t depth, Sums (&sums)[Rows][vectors]) {
    const std::byte* const end = inputs_ + depth / Codec::block_inputs * Codec::steps * 4;
    do {
      prefetch(Codec::block_bytes);
      THINBIT_UNROLL
      for (int step = 0; step < Codec::steps; ++step, inputs_ += 4) {
        Words weights[vectors];
        THINBIT_UNROLL
        for (int v = 0; v < vectors; ++v) weights[v] = Codec::decode(weights_ + place(v), step);
        THINBIT_UNROLL
        for (int r = 0; r < Rows; ++r) {
          const Words inputs = S::splat_word(inputs_ + r * input_stride_);
          THINBIT_UNROLL
          for (int v = 0; v < vectors; ++v) {
            sums[r][v] = Codec::dot(sums[r][v], weights[v], inputs);
            Isa::pin(sums[r][v]);
          }
        }
      }
      weights_ += Codec::block_bytes;
    } while (inputs_ != end);
  }

  THINBIT_INLINE void accumulate_groups(const Tile& tile, Floats (&totals)[Rows][vectors]) {
    const int64_t group = tile.group;
    const std::byte* scales = nullptr;
    prefetch(chunk_bytes);
    weights_ += chunk_bytes;
    for (int64_t left = tile.depth, odd = 0; left > 0; left -= group, odd ^= 1) {
      if (odd != 0) {
        scales += chunk_bytes / 2;
      } else {
        prefetch(chunk_bytes);
        scales = weights_;
        weights_ += chunk_bytes;
      }
      Sums sums[Rows][vectors];
      THINBIT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Words start =
            S::splat_word(inputs_ + r * input_stride_ + group + offsetof(GroupFooter, start));
        THINBIT_UNROLL
        for (int v = 0; v < vectors; ++v) sums[r][v] = start;
      }
      accumulate(group, sums);
      add_scaled(sums, scales, totals);
      inputs_ += sizeof(GroupFooter);
    }
    THINBIT_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const Floats channel_scales = S::load(tile.weights + place(v));
      THINBIT_UNROLL
      for (int r = 0; r < Rows; ++r) totals[r][v] *= channel_scales;
    }
  }

  THINBIT_INLINE void add_scaled(const Sums (&sums)[Rows][vectors], const std::byte* scales,
                                 Floats (&totals)[Rows][vectors]) const {
    Floats weight_scales[vectors];
    THINBIT_UNROLL
    for (int v = 0; v < vectors; ++v) weight_scales[v] = Isa::load_f16(scales + place(v, 2));
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto input_scale = Floats(S::splat_word(inputs_ + r * input_stride_));
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const auto total = __builtin_convertvector(Codec::total(sums[r][v]), Floats);
        totals[r][v] = Isa::fma(total * input_scale, weight_scales[v], totals[r][v]);
      }
    }
  }

  const std::byte* weights_;
  int64_t panel_bytes_;
  const std::byte* inputs_;
  int64_t input_stride_;
};

// Fills tile.sums for `rows` rows, at most Isa::tile_rows, and at least `channels` channels.
// Streaming suits weights that are read once: it takes one panel at a time, and prefetches.
template <class Isa, class Codec, bool Streaming, int Rows = Isa::tile_rows>
THINBIT_INLINE void multiply_tiles(Tile tile, int64_t rows, int64_t channels) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return multiply_tiles<Isa, Codec, Streaming, Rows - 1>(tile, rows, channels);
  }
  constexpr int panels = Streaming ? 1 : Isa::tile_panels;
  for (int64_t done = 0; done < channels; done += panels * panel_channels) {
    TileBody<Isa, Codec, Rows, panels, Streaming>::run(tile);
    tile.weights += panels * tile.panel_bytes;
    tile.sums += panels * panel_channels;
  }
}

}  // namespace thinbit
