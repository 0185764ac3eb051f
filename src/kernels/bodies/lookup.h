// A matrix product by table lookup, for weights in bit planes (see tensor/bit_planes.h).
//
// A byte shuffle finds the sums of four inputs for a vector of channels at once, so the work is
// proportional to the bits. The tables are not rounded, and the results equal those of the dot
// products bit for bit.
#pragma once

#include "kernels/bodies/epilogue.h"
#include "kernels/bodies/factors.h"
#include "kernels/bodies/lookup_tables.h"
#include "kernels/bodies/tile.h"
#include "kernels/codecs/byte_codecs.h"

namespace thinbit {

template <class Isa>
class LookupBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  using Shorts = Vector<uint16_t, 2 * Isa::lanes>;
  static constexpr int64_t lanes = Isa::lanes;
  // They share the work of taking the indexes out of their nibbles.
  static constexpr int tile_rows = Isa::registers > 16 ? max_lookup_tile_rows : 2;

 public:
  static void run(const Matmul& matmul, Range rows, Range channels, std::byte* scratch) noexcept {
    const int64_t width = matmul.layout.piece_channels;
    for (int64_t channel = channels.begin; channel < channels.end; channel += width) {
      const LookupBody tile(matmul, channel, scratch);
      for (int64_t row = rows.begin; row < rows.end; row += tile_rows) {
        const Range part{row, S::least(row + tile_rows, rows.end)};
        tile.multiply(row, part.end - row);
        const int64_t end = S::least(channel + width, channels.end);
        for (int64_t first = channel; first < end; first += channel_unit) {
          Finisher<Isa>::template run_strip<channel_unit>(
              matmul.finish, tile.totals_ + first - channel, width, part, first);
        }
      }
    }
  }

 private:
  LookupBody(const Matmul& matmul, int64_t channel, std::byte* scratch)
      : matmul_(matmul),
        layout_(matmul.layout),
        width_(layout_.piece_channels),
        groups_{matmul.depth.begin / layout_.format.group, matmul.depth.end / layout_.format.group},
        sums_(reinterpret_cast<uint32_t*>(scratch)),
        totals_(reinterpret_cast<float*>(scratch) + max_lookup_tile_rows * width_),
        factors_(totals_ + max_lookup_tile_rows * width_) {
    const int64_t panels = width_ / panel_channels;
    const std::byte* const tile = matmul.weights + channel / panel_channels * layout_.panel_bytes;
    FactorExpander<Isa>::run(layout_, tile, groups_, panels, panels,
                             reinterpret_cast<std::byte*>(factors_));
    indexes_ = tile + layout_.planes_offset + matmul.depth.begin * width_ * layout_.bits / 8;
  }

  template <int Rows = tile_rows>
  THINBIT_INLINE void multiply(int64_t row, int64_t rows) const {
    if constexpr (Rows > 1) {
      if (rows < Rows) return multiply<Rows - 1>(row, rows);
    }
    // Eight halves of entries add up within a byte.
    if (layout_.format.planes.indexes < 8) return multiply_rows<Rows, 4>(row);
    multiply_rows<Rows, 8>(row);
  }

  template <int Rows, int Burst>
  [[gnu::flatten, gnu::noinline]] void multiply_rows(int64_t row) const {
    const int64_t group = layout_.format.group;
    const int64_t count = layout_.format.planes.indexes;
    const std::byte* indexes = indexes_;
    const float* factors = factors_;
    __builtin_memset(sums_, 0, Rows * width_ * sizeof(uint32_t));
    __builtin_memset(totals_, 0, Rows * width_ * sizeof(float));
    for (int64_t g = groups_.begin; g < groups_.end; ++g) {
      alignas(64) std::byte tables[Rows * group_table_bytes];
      GroupFooter footers[Rows];
      for (int64_t r = 0; r < Rows; ++r) {
        const std::byte* const inputs = matmul_.inputs + (row + r) * matmul_.input_stride;
        footers[r] = TableMaker<Isa>::run(layout_, inputs + g * (group + sizeof(GroupFooter)),
                                          tables + r * group_table_bytes);
      }
      for (int64_t i = 0; i < group / index_inputs; i += count) {
        take_turn<Rows, Burst>(indexes, tables + i * table_bytes, count);
      }
      for (int64_t r = 0; r < Rows; ++r) end_group(r, footers[r], factors);
      factors += layout_.format.offsets == Offsets::none ? width_ : 2 * width_;
    }
  }

  // Adds `count` indexes of each block to the sums.
  template <int Rows, int Burst>
  THINBIT_INLINE void take_turn(const std::byte*& indexes, const std::byte* tables,
                                int64_t count) const {
    const int bits = layout_.bits;
    const int first_shift = layout_.level_step - 1;
    const int64_t width = width_;
    uint32_t* const end = sums_ + width;
    int plane = 0;
    for (uint32_t* sums = sums_; sums < end;) {
      // By row and nibble. `pairs` has each even byte's sum plus 256 times the next odd one's.
      Shorts pairs[Rows][2] = {};
      Shorts odds[Rows][2] = {};
      for (int64_t i = 0; i < count; i += Burst, indexes += Burst * Isa::vector_bytes) {
        take_burst<Rows, Burst>(indexes, tables + i * table_bytes, pairs, odds);
      }
      THINBIT_UNROLL
      for (int nibble = 0; nibble < 2; ++nibble) {
        THINBIT_UNROLL
        for (int r = 0; r < Rows; ++r) {
          add_plane(sums + r * width, pairs[r][nibble], odds[r][nibble], plane + first_shift);
        }
        if (++plane == bits) plane = 0;
        if (plane == 0) sums += Isa::vector_bytes;
      }
    }
  }

  template <int Rows, int Burst>
  THINBIT_INLINE static void take_burst(const std::byte* indexes, const std::byte* tables,
                                        Shorts (&pairs)[Rows][2], Shorts (&odds)[Rows][2]) {
    Words bytes[Rows][2][2] = {};  // By row, half of the entries, and nibble.
    THINBIT_UNROLL
    for (int64_t i = 0; i < Burst; ++i) {
      const std::byte* const at = indexes + i * Isa::vector_bytes;
      if (i * Isa::vector_bytes % chunk_bytes == 0) __builtin_prefetch(at + prefetch_bytes);
      const auto both = S::template load<Words>(at);
      const Words nibbles[2] = {both & 15 * each_byte, both >> 4 & 15 * each_byte};
      THINBIT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        THINBIT_UNROLL
        for (int64_t half = 0; half < 2; ++half) {
          const Words table =
              S::splat_quad(tables + r * group_table_bytes + i * table_bytes + half * 16);
          THINBIT_UNROLL
          for (int nibble = 0; nibble < 2; ++nibble) {
            bytes[r][half][nibble] += Isa::look_up(table, nibbles[nibble]);
            S::pin(bytes[r][half][nibble]);
          }
        }
      }
    }
    THINBIT_UNROLL
    for (int i = 0; i < 2 * Rows; ++i) {
      const auto low = Shorts(bytes[i / 2][0][i % 2]);
      const auto high = Shorts(bytes[i / 2][1][i % 2]);
      pairs[i / 2][i % 2] += low + (high << table_half_bits);
      odds[i / 2][i % 2] += (low >> 8) + (high >> 8 << table_half_bits);
    }
  }

  // Byte 4 i + q of a vector is channel i of the q-th vector of sums.
  THINBIT_INLINE static void add_plane(uint32_t* sums, Shorts pairs, Shorts odds, int shift) {
    const auto evens = Words(pairs - (odds << 8));
    const Words parts[4] = {evens & 0xffff, Words(odds) & 0xffff, evens >> 16, Words(odds) >> 16};
    THINBIT_UNROLL
    for (int64_t q = 0; q < 4; ++q) {
      S::store(sums + q * lanes, S::template load<Words>(sums + q * lanes) + (parts[q] << shift));
    }
  }

  // The same arithmetic as at the end of a group in the register tile.
  THINBIT_INLINE void end_group(int64_t row, GroupFooter footer, const float* factors) const {
    const int64_t width = width_;
    const bool has_offsets = layout_.format.offsets != Offsets::none;
    uint32_t* const sums = sums_ + row * width;
    float* const totals = totals_ + row * width;
    for (int64_t i = 0; i < width; i += lanes) {
      const Floats scaled = ByteCodec<Isa, Encoding::int8>::scaled(
          S::template load<Words>(sums + i) + footer.start, S::splat(footer.scale),
          S::splat(footer.scaled_bias));
      Floats total = Isa::fma(scaled, S::load(factors + i), S::load(totals + i));
      if (has_offsets)
        total = Isa::fma(S::splat(footer.total), S::load(factors + width + i), total);
      S::store(totals + i, total);
      S::store(sums + i, Words{});
    }
  }

  const Matmul& matmul_;
  const PanelLayout& layout_;
  int64_t width_;
  Range groups_;
  // For each row and channel: the integer sum of the group so far, and the total of those before.
  uint32_t* sums_;
  float* totals_;
  float* factors_;
  const std::byte* indexes_;
};

}  // namespace thinbit
