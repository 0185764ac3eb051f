// Decodes integer panels once, into the words that `Unpacked` reads, for many rows to share.
#pragma once

#include "kernels/bodies/tile.h"
#include "kernels/codecs/byte_codecs.h"

namespace thinbit {

template <class Isa, class Codec, class Unpacked>
class Unpacker {
  using S = Simd<Isa>;
  using Words = typename Isa::Words;
  // Of one turn of the loop.
  static constexpr int steps = Unpacked::steps > Codec::steps ? Unpacked::steps : Codec::steps;
  static constexpr int64_t source_bytes = steps / Codec::steps * Codec::block_bytes;

 public:
  // Points the tile at the new panels.
  static void run(Tile& tile, int64_t panels, std::byte* scratch) {
    std::byte* to = scratch;
    for (int64_t panel = 0; panel < panels; ++panel) {
      const std::byte* from = tile.weights + panel * tile.panel_bytes;
      for (int64_t left = tile.depth; left > 0; left -= tile.group) {
        decode_group(from, tile.group, to);
      }
    }
    tile.weights = scratch;
    tile.panel_bytes = (to - scratch) / panels;
  }

 private:
  THINBIT_INLINE static void decode_group(const std::byte*& from, int64_t inputs, std::byte*& to) {
    std::byte* const terms_at = to;
    Words terms[Isa::panel_vectors] = {};
    if constexpr (Unpacked::is_paired) to += chunk_bytes;
    for (; inputs > 0; inputs -= steps * Codec::inputs_per_word) {
      THINBIT_UNROLL
      for (int64_t line = 0; line < source_bytes; line += chunk_bytes) {
        __builtin_prefetch(from + prefetch_bytes + line);
      }
      THINBIT_UNROLL
      for (int v = 0; v < Isa::panel_vectors; ++v) decode_vector(from, v, terms[v], to);
      from += source_bytes;
      to += steps * chunk_bytes;
    }
    if constexpr (Unpacked::is_paired) {
      for (Words& term : terms) term = Words(S::splat(S::rounder)) - term;
      __builtin_memcpy(terms_at, terms, chunk_bytes);
    }
  }

  THINBIT_INLINE static void decode_vector(const std::byte* from, int64_t vector, Words& terms,
                                           std::byte* to) {
    Words words[steps];
    THINBIT_UNROLL
    for (int i = 0; i < steps; ++i) {
      words[i] =
          Codec::decode(from + i / Codec::steps * Codec::block_bytes, vector, i % Codec::steps);
    }
    if constexpr (Unpacked::is_paired) {
      THINBIT_UNROLL
      for (Words& word : words) word += (paired_offset - Codec::reach) * each_byte;
      THINBIT_UNROLL
      for (int i = 0; i < Unpacked::paired_steps; i += 2) {
        words[i] ^= paired_offset * each_byte;
        terms = Isa::dot(terms, words[i + 1], words[i]);
      }
    }
    THINBIT_UNROLL
    for (int i = 0; i < steps; ++i) {
      S::store(to + i * chunk_bytes + vector * Isa::vector_bytes, words[i]);
    }
  }
};

}  // namespace thinbit
