// Tiled causal attention, with a running softmax over the blocks of the cache.
//
// Blocks start at multiples of block_tokens, and a masked score adds an exact zero. So a row gets
// the same bits whichever rows share its tile.
#pragma once

#include "kernels/bodies/pack.h"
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
        width_(attend.cache.padded_width),
        queries_(reinterpret_cast<float*>(scratch)),
        results_(queries_ + max_attend_rows * width_) {
    __builtin_memset(results_, 0, (rows.end - rows.begin) * width_ * sizeof(float));
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t i = 0; i < attend.cache.width; i += panel_channels) {
        __builtin_prefetch(attend.queries + offset(row, attend.query_stride) + i);
      }
    }
    for (int64_t row = 0; row < rows.end - rows.begin; ++row) {
      for (int64_t i = 0; i < attend.cache.width; i += panel_channels) {
        __builtin_prefetch(attend.output + offset(rows.begin + row, attend.output_stride) + i, 1);
      }
      const int64_t end = attend.position + (rows.begin + row) / attend.heads + 1;
      seen_[row] = {attend.window > 0 && end > attend.window ? end - attend.window : 0, end};
      peaks_[row] = lowest;
      weights_[row] = Floats{};
      PackBody<Isa>::template pack_floats<Codec>(
          attend.cache.keys, attend.queries + offset(rows.begin + row, attend.query_stride),
          attend.scale, reinterpret_cast<std::byte*>(queries_ + row * width_));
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

    float decays[Isa::tile_rows];
    for (int64_t r = 0; r < rows; ++r) {
      decays[r] = weigh(scores + r * block_tokens, first, used, row + r);
    }

    const std::byte* values = head + cache.values_offset;
    for (int64_t channel = 0; channel < cache.width; channel += channel_unit) {
      alignas(64) float sums[Isa::tile_rows * channel_unit];
      multiply_tiles<Isa, Codec, Streaming>(
          {values, cache.values.panel_bytes, reinterpret_cast<std::byte*>(scores), block_tokens * 4,
           used, 0, sums},
          rows, channel_unit);
      values += channel_unit / panel_channels * cache.values.panel_bytes;
      for (int64_t r = 0; r < rows; ++r) {
        float* const result = results_ + (row + r) * width_ + channel;
        THINBIT_UNROLL
        for (int64_t i = 0; i < channel_unit; i += lanes) {
          S::store(result + i, Isa::fma(S::load(result + i), S::splat(decays[r]),
                                        S::load(sums + r * channel_unit + i)));
        }
      }
    }
  }

  // Turns scores into packed weights, in place. Returns the factor for the row's earlier sums.
  THINBIT_INLINE float weigh(float* scores, int64_t first, int64_t used, int64_t row) {
    const auto begin = static_cast<int>(seen_[row].begin - first);
    const auto end = static_cast<int>(seen_[row].end - first);
    if (begin > 0 || end < used) {
      for (int i = 0; i < used; i += lanes) {
        const auto slots = S::lane_numbers() + i;
        S::store(scores + i, ((slots >= begin) & (slots < end)) ? S::load(scores + i)
                                                                : S::splat(-__builtin_inff()));
      }
    }
    Floats peak = S::splat(peaks_[row]);
    for (int64_t i = 0; i < used; i += lanes) peak = S::greatest(peak, S::load(scores + i));
    peak = S::max_across(peak);
    const Floats decay = S::exp(peaks_[row] - peak);
    peaks_[row] = peak[0];
    Floats total = weights_[row] * decay;
    for (int64_t i = 0; i < used; i += lanes) {
      // Weights below e^-60 are dropped, since products with them can be subnormal, and slow.
      const Floats below = S::load(scores + i) - peak;
      const Floats weight = below < -60 ? Floats{} : S::exp(below);
      total += weight;
      Codec::pack(weight, reinterpret_cast<std::byte*>(scores), i, lanes);
    }
    weights_[row] = total;
    return decay[0];
  }

  [[gnu::flatten]] void write(int64_t row, int64_t query_row) const {
    float* const output = attend_.output + offset(query_row, attend_.output_stride);
    const Floats inverse = 1 / S::sum_across(weights_[row]);
    S::sweep(attend_.cache.width, [&](int64_t i, int64_t count) {
      S::store(output + i, S::load(results_ + row * width_ + i) * inverse, count);
    });
  }

  const Attend& attend_;
  int64_t width_;
  float* queries_;
  float* results_;
  // For each row: the positions it sees, its highest score so far, and its weights' sum by lane.
  Range seen_[max_attend_rows];
  float peaks_[max_attend_rows];
  Floats weights_[max_attend_rows];
};

template <class Isa>
void attend_body(const Attend& attend, Range rows, std::byte* scratch) noexcept {
  with_float_codec<Isa>(attend.cache.keys.format.encoding, [&]<class Codec>(Codec) {
    AttentionBody<Isa, Codec>::run(attend, rows, scratch);
  });
}

}  // namespace thinbit
