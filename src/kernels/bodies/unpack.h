// Decodes integer panels once, into the bytes that Codec::Unpacked reads, for many rows to share.
#pragma once

#include "kernels/bodies/tile.h"

namespace thinbit {

template <class Isa, class Codec>
class Unpacker {
  using S = Simd<Isa>;
  using Words = typename Isa::Words;
  using Unpacked = typename Codec::Unpacked;

 public:
  // Points the tile at the new panels.
  static void run(Tile& tile, int64_t panels, std::byte* scratch) {
    Unpacker unpacker(tile.weights, scratch);
    const int64_t groups = tile.depth / tile.group;
    for (int64_t panel = 0; panel < panels; ++panel) {
      unpacker.copy_scales();
      for (int64_t group = 0; group < groups; ++group) {
        if (group % 2 == 0) unpacker.copy_scales();
        unpacker.decode_group(tile.group);
      }
    }
    tile.weights = scratch;
    tile.panel_bytes = (unpacker.to_ - scratch) / panels;
  }

 private:
  THINBIT_INLINE Unpacker(const std::byte* from, std::byte* to) : from_(from), to_(to) {}

  THINBIT_INLINE void copy_scales() {
    __builtin_memcpy(to_, from_, chunk_bytes);
    from_ += chunk_bytes;
    to_ += chunk_bytes;
  }

  THINBIT_INLINE void decode_group(int64_t inputs) {
    constexpr int64_t source_bytes = Unpacked::steps / Codec::steps * Codec::block_bytes;
    std::byte* const terms_at = to_;
    Words terms[Isa::panel_vectors] = {};
    if constexpr (Unpacked::is_paired) to_ += chunk_bytes;
    for (; inputs > 0; inputs -= Unpacked::block_inputs) {
      THINBIT_UNROLL
      for (int64_t line = 0; line < source_bytes; line += chunk_bytes) {
        __builtin_prefetch(from_ + prefetch_bytes + line);
      }
      THINBIT_UNROLL
      for (int v = 0; v < Isa::panel_vectors; ++v) decode_block(v * Isa::vector_bytes, terms[v]);
      from_ += source_bytes;
      to_ += Unpacked::block_bytes;
    }
    if constexpr (Unpacked::is_paired) {
      for (Words& term : terms) term = Words(S::splat(S::rounder)) - term;
      __builtin_memcpy(terms_at, terms, chunk_bytes);
    }
  }

  THINBIT_INLINE void decode_block(int64_t offset, Words& terms) const {
    Words steps[Unpacked::steps];
    THINBIT_UNROLL
    for (int i = 0; i < Unpacked::steps; ++i) {
      steps[i] =
          Codec::decode(from_ + i / Codec::steps * Codec::block_bytes + offset, i % Codec::steps);
    }
    if constexpr (Unpacked::is_paired) {
      THINBIT_UNROLL
      for (int i = 0; i < Unpacked::paired_steps; i += 2) {
        steps[i] ^= 0x80808080;
        terms = Isa::dot(terms, steps[i + 1], steps[i]);
      }
    }
    THINBIT_UNROLL
    for (int i = 0; i < Unpacked::steps; ++i) S::store(to_ + i * chunk_bytes + offset, steps[i]);
  }

  const std::byte* from_;
  std::byte* to_;
};

}  // namespace thinbit
