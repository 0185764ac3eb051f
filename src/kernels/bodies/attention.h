// Tiled attention, with a running softmax over the blocks of the cache.
//
// Blocks start at multiples of block_tokens, and a masked score adds an exact zero. So a row gets
// the same bits whichever rows share its tile.
#pragma once

#include "kernels/bodies/pack_floats.h"
#include "kernels/bodies/tile.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa, class Codec>
class AttentionBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr int64_t lanes = Isa::lanes;
  static_assert(block_tokens == sum_stride);
  static constexpr float lowest = -3e38F;
  // Scores are powers of two. The sums are rescaled only for a weight above 2 to this power.
  static constexpr float headroom = 8;

 public:
  static void run(const Attend& attend, Range rows, std::byte* scratch) noexcept {
    AttentionBody body(attend, rows, scratch);
    const int64_t count = rows.end - rows.begin;
    for (int64_t first = body.seen_[0].begin / block_tokens * block_tokens;
         first < body.seen_[count - 1].end; first += block_tokens) {
      if (count <= Isa::tile_rows) {
        body.add_block<true>(first, 0, count);
        continue;
      }
      for (int64_t row = 0; row < count; row += Isa::tile_rows) {
        body.add_block<false>(first, row, S::least(int64_t{Isa::tile_rows}, count - row));
      }
    }
    for (int64_t row = 0; row < count; ++row) body.write(row, rows.begin + row);
  }

 private:
  AttentionBody(const Attend& attend, Range rows, std::byte* scratch)
      : attend_(attend),
        first_row_(rows.begin),
        width_(attend.cache.padded_width),
        queries_(reinterpret_cast<float*>(scratch)),
        results_(queries_ + max_attend_rows * width_) {
    for (int64_t channel = 0; channel < width_; channel += sum_stride) {
      __builtin_memset(result(0, channel), 0, (rows.end - rows.begin) * sum_stride * sizeof(float));
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t i = 0; i < attend.cache.width; i += panel_channels) {
        __builtin_prefetch(attend.queries + offset(row, attend.query_stride) + i);
      }
    }
    for (int64_t row = 0; row < rows.end - rows.begin; ++row) {
      for (int64_t i = 0; i < attend.cache.width; i += panel_channels) {
        __builtin_prefetch(attend.output + offset(rows.begin + row, attend.output_stride) + i, 1);
      }
      const int64_t end = attend.length > 0
                              ? attend.length
                              : attend.position + (rows.begin + row) / attend.heads + 1;
      seen_[row] = {attend.window > 0 && end > attend.window ? end - attend.window : 0, end};
      origins_[row] = lowest;
      totals_[row] = Floats{};
      FloatPacker<Isa, Codec>::run(
          attend.cache.keys, attend.queries + offset(rows.begin + row, attend.query_stride),
          attend.scale * S::log2_e, reinterpret_cast<std::byte*>(queries_ + row * width_));
    }
  }

  int64_t offset(int64_t query_row, int64_t stride) const {
    return query_row / attend_.heads * stride + query_row % attend_.heads * attend_.cache.width;
  }

  // Takes the block that starts at position `first` into `rows` rows from `row` on.
  template <bool Streaming>
  void add_block(int64_t first, int64_t row, int64_t rows) {
    const int64_t tokens = S::least(block_tokens, seen_[row + rows - 1].end - first);
    if (tokens <= 0 || first + block_tokens <= seen_[row].begin) return;
    const CacheLayout& cache = attend_.cache;
    const std::byte* const head = attend_.blocks[first / block_tokens] + attend_.head_offset;
    const int64_t used = (tokens + panel_channels - 1) / panel_channels * panel_channels;

    alignas(64) float scores[Isa::tile_rows * block_tokens];
    multiply_tiles<Isa, Codec, Streaming>(
        {head, cache.keys.panel_bytes, reinterpret_cast<std::byte*>(queries_ + row * width_),
         width_ * 4, cache.keys.padded_inputs, 0, scores},
        rows, used);

    for (int64_t r = 0; r < rows; ++r) weigh(scores + r * block_tokens, first, row + r);

    const std::byte* values = head + cache.values_offset;
    for (int64_t channel = 0; channel < cache.width; channel += channel_unit) {
      const Tile tile{values,
                      cache.values.panel_bytes,
                      reinterpret_cast<std::byte*>(scores),
                      block_tokens * 4,
                      used,
                      0,
                      result(row, channel),
                      true};
      // Encoders often have narrow heads.
      constexpr int half = Streaming ? Codec::streaming_panels : (Isa::float_panels + 1) / 2;
      if (cache.width - channel <= channel_unit / 2) {
        multiply_tiles<Isa, Codec, Streaming, Isa::tile_rows, half>(tile, rows, channel_unit / 2);
      } else {
        multiply_tiles<Isa, Codec, Streaming>(tile, rows, channel_unit);
      }
      values += channel_unit / panel_channels * cache.values.panel_bytes;
    }
  }

  // The results are stored as a tile wants its sums.
  THINBIT_INLINE float* result(int64_t row, int64_t channel) const {
    return results_ + (channel / sum_stride * max_attend_rows + row) * sum_stride +
           channel % sum_stride;
  }

  // Weights below 2^-86 are dropped, since products with them can be subnormal, and slow.
  THINBIT_INLINE static Floats weight_of(Floats score) {
    return score < -86 ? Floats{} : S::template exp2<Codec::inputs_per_word == 2>(score);
  }

  // Models mask with the lowest float, which must not overflow, so that such scores stay equal.
  THINBIT_INLINE static Floats masked(Floats mask) {
    return (mask < -1e30F && mask >= -__FLT_MAX__ ? S::splat(-1e30F) : mask) * S::log2_e;
  }

  // Turns a block's scores into packed weights, in place.
  THINBIT_INLINE void weigh(float* memory, int64_t first, int64_t row) {
    constexpr int vectors = block_tokens / lanes;
    const auto begin = static_cast<int>(seen_[row].begin - first);
    const auto end = static_cast<int>(seen_[row].end - first);
    Floats scores[vectors];
    THINBIT_UNROLL
    for (int i = 0; i < vectors; ++i) scores[i] = S::load(memory + i * lanes);
    if (attend_.mask != nullptr) {
      const float* const mask = attend_.mask + (first_row_ + row) * attend_.mask_stride + first;
      THINBIT_UNROLL
      for (int64_t i = 0; i < vectors; ++i) {
        if (i * lanes < end)
          scores[i] += masked(S::load(mask + i * lanes, S::least(lanes, end - i * lanes)));
      }
    }
    if (begin > 0 || end < block_tokens) {
      THINBIT_UNROLL
      for (int i = 0; i < vectors; ++i) {
        const auto slots = S::lane_numbers() + i * Isa::lanes;
        scores[i] = ((slots >= begin) & (slots < end)) ? scores[i] : S::splat(-__builtin_inff());
      }
    }
    Floats highest = scores[0];
    THINBIT_UNROLL
    for (int i = 1; i < vectors; ++i) highest = S::greatest(highest, scores[i]);
    if (Isa::any_above(highest, S::splat(origins_[row] + headroom))) {
      move_origin(row, S::max_across(highest)[0]);
    }
    const float origin = origins_[row];
    Floats total = totals_[row];
    THINBIT_UNROLL
    for (Floats& score : scores) score = weight_of(score - origin);
    THINBIT_UNROLL
    for (int i = 0; i < vectors; i += Codec::inputs_per_word) {
      const auto words = Codec::pack(scores + i);
      total = Codec::dot(total, typename Isa::Words{} + Codec::word_of_ones, words);
      S::store(memory + i / Codec::inputs_per_word * lanes, words);
    }
    totals_[row] = total;
  }

  THINBIT_INLINE void move_origin(int64_t row, float origin) {
    if (origins_[row] > lowest) {
      const Floats decay = weight_of(S::splat(origins_[row] - origin));
      totals_[row] *= decay;
      for (int64_t i = 0; i < width_; i += lanes)
        S::store(result(row, i), S::load(result(row, i)) * decay);
    }
    origins_[row] = origin;
  }

  [[gnu::flatten]] void write(int64_t row, int64_t query_row) const {
    float* const output = attend_.output + offset(query_row, attend_.output_stride);
    // A row that sees nothing is zero.
    const Floats inverse = 1 / S::greatest(S::splat(1e-30F), S::sum_across(totals_[row]));
    S::sweep(attend_.cache.width, [&](int64_t i, int64_t count) {
      S::store(output + i, S::load(result(row, i)) * inverse, count);
    });
  }

  const Attend& attend_;
  int64_t first_row_;
  int64_t width_;
  float* queries_;
  float* results_;
  // For each row: the positions it sees, the score whose weight is 1, and its weights' sum by lane.
  Range seen_[max_attend_rows] = {};
  float origins_[max_attend_rows];
  Floats totals_[max_attend_rows];
};

template <class Isa>
void attend_body(const Attend& attend, Range rows, std::byte* scratch) noexcept {
  with_float_codec<Isa>(attend.cache.keys.format.encoding, [&]<class Codec>(Codec) {
    AttentionBody<Isa, Codec>::run(attend, rows, scratch);
  });
}

}  // namespace thinbit
