// The register tile: a few packed rows times a few panels. Every product in thinbit runs on this.
#pragma once

#include "kernels/vectors.h"
#include "tensor/panel_layout.h"

namespace thinbit {

// A stream of weights from memory is fetched this far ahead.
inline constexpr int64_t prefetch_bytes = 8192;
// For each block, by a codec that fetches_ahead.
inline constexpr int64_t fetch_lines = 2;

// Weights that come later. They are fetched a little with each group, beside the arithmetic.
struct Upcoming {
  const std::byte* next;
  const std::byte* end;
  int64_t bytes_per_group;
};

struct Tile {
  const std::byte* weights;  // The first block of the first panel.
  int64_t panel_bytes;
  const std::byte* inputs;
  int64_t input_stride;  // In bytes.
  int64_t depth;         // How many inputs, padded.
  int group;
  float* sums;  // Its rows are sum_stride apart.
  bool adds_to_sums = false;
  int64_t lead = prefetch_bytes;  // How far ahead of `weights` a stream is fetched.
  // The rest is for integer weights.
  const float* factors = nullptr;  // See FactorExpander.
  int64_t panel_factors = 0;       // How many of them each panel has.
  bool has_offsets = false;
  Upcoming* upcoming = nullptr;  // Unless they are streamed.
};

inline constexpr int64_t sum_stride = channel_unit;

template <class Codec>
THINBIT_INLINE void skip_inputs(Tile& tile, int64_t inputs, int64_t groups) {
  tile.weights += inputs / Codec::block_inputs * Codec::block_bytes;
  tile.inputs += inputs * 4 / Codec::inputs_per_word + groups * int64_t{sizeof(GroupFooter)};
}

template <class Isa, class Codec, int Rows, int Panels, bool Streaming>
class TileBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  using Sums = typename Codec::Sums;
  static constexpr int vectors = Panels * Isa::panel_vectors;
  // A group's integer sums come first. The float totals go through memory if there is no room.
  static constexpr bool totals_fit = 2 * Rows * vectors + vectors + 4 <= Isa::registers;
  // At a few bits a weight, memory outruns one chain of dot products. Integers add up in any order.
  static constexpr int chains = Streaming && Codec::inputs_per_word == 4 &&
                                        Codec::block_bytes < 2 * chunk_bytes && Rows * vectors <= 2
                                    ? 4 / (Rows * vectors)
                                    : 1;

 public:
  [[gnu::noinline]] static void run(const Tile& tile) noexcept {
    TileBody body(tile);
    if constexpr (Codec::is_integer) {
      // The pairs are bound by the number of instructions, and a constant saves some.
      if constexpr (Codec::is_paired) {
        if (tile.group == Codec::block_inputs) {
          return body.accumulate_groups(tile, Codec::block_inputs);
        }
        if (tile.group == 64) return body.accumulate_groups(tile, 64);
      }
      body.accumulate_groups(tile, tile.group);
    } else if constexpr (Codec::widens_blocks) {
      body.accumulate_blocks(tile.depth);
    } else {
      Floats sums[Rows][vectors] = {};
      if (tile.adds_to_sums) each([&](int r, int v) { sums[r][v] = S::load(body.slot(r, v)); });
      body.accumulate(tile.depth, sums);
      each([&](int r, int v) { S::store(body.slot(r, v), sums[r][v]); });
    }
  }

 private:
  THINBIT_INLINE explicit TileBody(const Tile& tile)
      : weights_(tile.weights),
        panel_bytes_(tile.panel_bytes),
        ahead_(weights_ + tile.lead),
        results_(tile.sums) {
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

  THINBIT_INLINE Words decode(int64_t vector, int step) const {
    return Codec::decode(weights_ + vector / Isa::panel_vectors * panel_bytes_,
                         vector % Isa::panel_vectors, step);
  }
  THINBIT_INLINE float* slot(int64_t row, int64_t vector) const {
    return results_ + row * sum_stride + vector * Isa::lanes;
  }
  THINBIT_INLINE Words input(int row, int64_t ahead) const {
    return S::splat_word(rows_[row] + offset_ + ahead);
  }

  template <int64_t Bytes, int Locality>
  THINBIT_INLINE void prefetch() {
    THINBIT_UNROLL
    for (int64_t line = 0; line < Bytes; line += chunk_bytes) {
      __builtin_prefetch(ahead_ + line, 0, Locality);
    }
    ahead_ += Bytes;
  }

  THINBIT_INLINE static void fetch_some(Upcoming& upcoming) {
    const std::byte* const end = S::least(upcoming.next + upcoming.bytes_per_group, upcoming.end);
    _Pragma("GCC unroll 1") for (; upcoming.next < end; upcoming.next += chunk_bytes)
        __builtin_prefetch(upcoming.next, 0, 2);
  }

  THINBIT_INLINE void decode(int step, Words (&weights)[vectors]) const {
    THINBIT_UNROLL
    for (int v = 0; v < vectors; ++v) weights[v] = decode(v, step);
  }

  THINBIT_INLINE void take_step(int step, Sums (&sums)[Rows][vectors]) const {
    Words weights[vectors];
    decode(step, weights);
    THINBIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Words inputs = S::splat_word(rows_[r] + offset_, step);
      THINBIT_UNROLL
      for (int v = 0; v < vectors; ++v) {
        sums[r][v] = Codec::dot(sums[r][v], weights[v], inputs);
        // Steps that decode the same bytes can then share their work.
        Streaming&& Codec::inputs_per_word == 4 ? S::hide(sums[r][v]) : S::pin(sums[r][v]);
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
        S::pin(sums[r][v]);
      }
    }
  }

  THINBIT_INLINE void accumulate(int64_t depth, Sums (&sums)[Rows][vectors]) {
    constexpr int64_t block_input_bytes = Codec::steps * 4;
    const int64_t end = offset_ + depth * block_input_bytes / Codec::block_inputs;
    Sums others[chains][Rows][vectors] = {};
    do {
      if constexpr (Streaming) prefetch<Panels * Codec::block_bytes, 3>();
      if constexpr (Codec::fetches_ahead) prefetch<fetch_lines * chunk_bytes, 2>();
      if constexpr (Codec::is_paired) {
        THINBIT_UNROLL
        for (int pair = 0; 2 * pair < Codec::paired_steps; ++pair) {
          take_pair(2 * pair, sums);
          if (Codec::paired_steps + pair < Codec::steps)
            take_step(Codec::paired_steps + pair, sums);
        }
      } else {
        THINBIT_UNROLL
        for (int step = 0; step < Codec::steps; ++step) {
          take_step(step, step % chains == 0 ? sums : others[step % chains]);
        }
      }
      weights_ += Codec::block_bytes;
      offset_ += block_input_bytes;
    } while (offset_ < end);
    if constexpr (chains > 1) {
      THINBIT_UNROLL
      for (int chain = 1; chain < chains; ++chain) {
        each([&](int r, int v) { sums[r][v] = Codec::add(sums[r][v], others[chain][r][v]); });
      }
    }
  }

  // The totals are integers, and go through memory.
  THINBIT_INLINE void accumulate_blocks(int64_t depth) {
    const auto take_block = [&](bool is_first) THINBIT_LAMBDA {
      Sums sums[Rows][vectors] = {};
      accumulate(Codec::block_inputs, sums);
      // Hidden from the compiler, which would keep a second copy of the totals on the stack.
      asm volatile("" : "+r"(results_));
      each([&](int r, int v) {
        Words total = Words(Isa::widen(sums[r][v]));
        if (!is_first) total += S::template load<Words>(slot(r, v));
        S::store(slot(r, v), total);
      });
    };
    take_block(true);
    _Pragma("GCC unroll 1") while (offset_ < depth) take_block(false);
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
    const float* factors = tile.factors;
    const bool has_offsets = tile.has_offsets;
    each(
        [&](int r, int v) { set_total(r, v, tile.adds_to_sums ? S::load(slot(r, v)) : Floats{}); });
    for (int64_t left = tile.depth; left > 0; left -= group) {
      if constexpr (!Streaming) fetch_some(*tile.upcoming);
      Sums sums[Rows][vectors];
      start_group(group, sums);
      accumulate(group, sums);
      add_to_totals(factors, [&](int r, int v) {
        return Codec::scaled(sums[r][v], Floats(input(r, offsetof(GroupFooter, scale))),
                             Floats(input(r, offsetof(GroupFooter, scaled_bias))));
      });
      if (has_offsets) {
        add_to_totals(factors,
                      [&](int r, int) { return Floats(input(r, offsetof(GroupFooter, total))); });
      }
      offset_ += sizeof(GroupFooter);
    }
    each([&](int r, int v) { S::store(slot(r, v), total(r, v)); });
  }

  THINBIT_INLINE void start_group(int64_t group, Sums (&sums)[Rows][vectors]) {
    if constexpr (Codec::is_paired) {
      each([&](int r, int v) { sums[r][v] = decode(v, 0); });
      weights_ += chunk_bytes;
    } else {
      const int64_t start = group * 4 / Codec::inputs_per_word + offsetof(GroupFooter, start);
      each([&](int r, int v) { sums[r][v] = Sums(input(r, start)); });
    }
  }

  // Adds term(row, vector) times each channel's next factor.
  template <class Term>
  THINBIT_INLINE void add_to_totals(const float*& factors, Term term) {
    Floats weights[vectors];
    THINBIT_UNROLL
    for (int64_t v = 0; v < vectors; ++v) weights[v] = S::load(factors + v * Isa::lanes);
    factors += Panels * panel_channels;
    each([&](int r, int v) { set_total(r, v, Isa::fma(term(r, v), weights[v], total(r, v))); });
  }

  const std::byte* weights_;
  int64_t panel_bytes_;
  const std::byte* ahead_;
  float* results_;
  const std::byte* rows_[Rows];
  int64_t offset_ = 0;  // Into each row.
  Floats totals_[Rows][vectors];
};

// How many panels a tile has. Streaming suits weights that are read once.
template <class Isa, class Codec, bool Streaming>
inline constexpr int tile_panels = Streaming                     ? Codec::streaming_panels
                                   : Codec::inputs_per_word == 4 ? Isa::integer_panels
                                                                 : Isa::float_panels;

// Fills tile.sums for `rows` rows, at most `Rows`, and at least `channels` channels.
template <class Isa, class Codec, bool Streaming, int Rows = Isa::tile_rows,
          int Panels = tile_panels<Isa, Codec, Streaming>>
THINBIT_INLINE void multiply_tiles(const Tile& given, int64_t rows, int64_t channels) {
  if constexpr (Rows > 1) {
    if (rows < Rows)
      return multiply_tiles<Isa, Codec, Streaming, Rows - 1, Panels>(given, rows, channels);
  }
  constexpr int64_t panels = Panels;
  if (channels <= panels * panel_channels)
    return TileBody<Isa, Codec, Rows, panels, Streaming>::run(given);
  Tile tile = given;
  for (int64_t done = 0; done < channels; done += panels * panel_channels) {
    TileBody<Isa, Codec, Rows, panels, Streaming>::run(tile);
    tile.weights += panels * tile.panel_bytes;
    tile.sums += panels * panel_channels;
    tile.factors += panels * tile.panel_factors;
  }
}

}  // namespace thinbit
