// Walks a matrix product strip by strip, and finishes each tile with the epilogue.
//
// A strip of weights stays in the L2 cache while all the rows pass by. A few rows decode the
// weights in registers, straight from memory; more rows unpack the strip once.
#pragma once

#include "kernels/bodies/direct.h"
#include "kernels/bodies/epilogue.h"
#include "kernels/bodies/factors.h"
#include "kernels/bodies/lookup.h"
#include "kernels/bodies/stream.h"
#include "kernels/bodies/tile.h"
#include "kernels/bodies/unpack.h"
#include "kernels/bodies/unpack_planes.h"
#include "kernels/codecs/codecs.h"
#include "kernels/codecs/grid_codec.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
class MatmulBody {
  using S = Simd<Isa>;

 public:
  // A gate needs two panels.
  static constexpr int64_t strip_panels = Isa::float_panels < 2 ? 2 : Isa::float_panels;
  static constexpr int64_t strip = strip_panels * panel_channels;

  static void run(const Matmul& matmul, Range rows, Range channels, std::byte* scratch) noexcept {
    if (has_planes(matmul) && rows.end - rows.begin <= matmul.lookup_rows) {
      return LookupBody<Isa>::run(matmul, rows, channels, scratch);
    }
    if constexpr (Isa::has_short_sums) {
      if (matmul.byte_inputs == ByteInputs::bounded_weights)
        return DirectBody<Isa, BoundedGridCodec<Isa>>::run(matmul, rows, channels);
    }
    if (matmul.byte_inputs != ByteInputs::none)
      return DirectBody<Isa, GridCodec<Isa>>::run(matmul, rows, channels);
    if (matmul.layout.format.encoding == Encoding::f32 && rows.end - rows.begin > Isa::tile_rows) {
      return DirectBody<Isa, F32Codec<Isa>>::run(matmul, rows, channels);
    }
    with_codec<Isa>(matmul.layout.format, [&]<class Codec>(Codec) {
      for (int64_t channel = channels.begin; channel < channels.end; channel += strip) {
        run_strip<Codec>(matmul, rows, channel, scratch);
      }
    });
  }

 private:
  THINBIT_INLINE static bool has_planes(const Matmul& matmul) {
    return matmul.layout.format.planes.channels > 0;
  }
  THINBIT_INLINE static const std::byte* panel_at(const Matmul& matmul, int64_t channel) {
    return matmul.weights + channel / panel_channels * matmul.layout.panel_bytes;
  }

  template <class Codec>
  static void run_strip(const Matmul& matmul, Range rows, int64_t channel, std::byte* scratch) {
    const PanelLayout& layout = matmul.layout;
    const bool has_offsets = layout.format.offsets != Offsets::none;
    const int64_t count = rows.end - rows.begin;
    const auto [begin, end] = matmul.depth;
    const int group = layout.format.group;
    const Range groups = Codec::is_integer ? Range{begin / group, end / group} : Range{};
    alignas(64) float sums[Isa::tile_rows * sum_stride];
    Tile tile{.weights = panel_at(matmul, channel) + layout.codes_offset,
              .panel_bytes = layout.panel_bytes,
              .inputs = matmul.inputs + rows.begin * matmul.input_stride,
              .input_stride = matmul.input_stride,
              .depth = end - begin,
              .group = group,
              .sums = sums,
              .factors = reinterpret_cast<float*>(scratch),
              .panel_factors = (groups.end - groups.begin) * panel_channels * (has_offsets ? 2 : 1),
              .has_offsets = has_offsets};
    skip_inputs<Codec>(tile, begin, groups.begin);
    if (count <= Codec::streaming_rows && !has_planes(matmul)) {
      Streamer<Isa, Codec>::run(layout, panel_at(matmul, channel), groups, tile, count,
                                strip_panels, scratch);
      Finisher<Isa>::template run_strip<strip>(matmul.finish, sums, sum_stride, rows, channel);
    } else if constexpr (Codec::is_integer) {
      constexpr int64_t panels = tile_panels<Isa, Codec, false>;
      Upcoming next_strip = strip_after(matmul, channel, count, panels);
      tile.upcoming = &next_strip;
      const int64_t slot = has_planes(matmul) ? channel % layout.piece_channels : 0;
      const std::byte* const piece = panel_at(matmul, channel - slot);
      scratch =
          FactorExpander<Isa>::run(layout, piece + slot / panel_channels * layout.factor_stride,
                                   groups, strip_panels, panels, scratch);
      with_unpacked<Isa, Codec>(layout.format, [&]<class Unpacked>(Unpacked) {
        if (has_planes(matmul)) {
          const int64_t skipped = begin * layout.piece_channels * layout.bits / 8;
          scratch = unpack_planes<Isa>(
              layout, piece + layout.planes_offset + skipped, {slot, slot + strip},
              Unpacked::is_paired ? paired_offset : layout.reach, tile, scratch);
          if constexpr (Unpacked::is_paired) {
            Unpacker<Isa, ByteCodec<Isa, Encoding::int8>, Unpacked>::run(tile, strip_panels,
                                                                         scratch);
          }
        } else if constexpr (Unpacked::block_bytes != Codec::block_bytes ||
                             Unpacked::block_inputs != Codec::block_inputs || Unpacked::is_paired) {
          Unpacker<Isa, Codec, Unpacked>::run(tile, strip_panels, scratch);
        }
        run_rows<Unpacked>(matmul, tile, rows, channel);
      });
    } else if constexpr (!std::is_same_v<Codec, F32Codec<Isa>>) {
      run_rows<Codec>(matmul, tile, rows, channel);
    }
  }

  // Past the last strip this is other memory, or none; a prefetch never faults.
  THINBIT_INLINE static Upcoming strip_after(const Matmul& matmul, int64_t channel, int64_t rows,
                                             int64_t panels) {
    const PanelLayout& layout = matmul.layout;
    const int64_t bytes = strip_panels * layout.panel_bytes;
    const int64_t tiles = (rows + Isa::tile_rows - 1) / Isa::tile_rows * strip_panels / panels;
    const std::byte* const next =
        panel_at(matmul, channel + (has_planes(matmul) ? layout.piece_channels : strip));
    return {next, next + bytes, bytes / (tiles * layout.groups)};
  }

  template <class Codec>
  static void run_rows(const Matmul& matmul, Tile tile, Range rows, int64_t channel) {
    for (int64_t row = rows.begin; row < rows.end; row += Isa::tile_rows) {
      const Range part{row, S::least(row + Isa::tile_rows, rows.end)};
      Finisher<Isa>::template prefetch_strip<strip>(matmul.finish, part, channel);
      multiply_tiles<Isa, Codec, false>(tile, part.end - part.begin, strip);
      Finisher<Isa>::template run_strip<strip>(matmul.finish, tile.sums, sum_stride, part, channel);
      tile.inputs += Isa::tile_rows * tile.input_stride;
    }
  }
};

}  // namespace thinbit
