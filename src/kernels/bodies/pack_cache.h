// Writes the keys and values of a block of tokens at once, as CacheLayout has them.
#pragma once

#include "kernels/codecs/codecs.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
class CachePacker {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  using Words = typename Isa::Words;
  static constexpr int lanes = Isa::lanes;

 public:
  static void run(const CacheLayout& cache, const Operand& keys, const Operand& values,
                  int64_t tokens, std::byte* head) noexcept {
    if (cache.keys.format.encoding == Encoding::f32)
      return run_as<1>(cache, keys, values, tokens, head);
    run_as<2>(cache, keys, values, tokens, head);
  }

 private:
  template <int PerWord>
  [[gnu::noinline]] static void run_as(const CacheLayout& cache, const Operand& keys,
                                       const Operand& values, int64_t tokens, std::byte* head) {
    // Zero past the last token and the last column.
    const auto load = [&, width = cache.width](const Operand& from, int64_t token, int64_t column)
                          THINBIT_LAMBDA {
                            if (token >= tokens || column >= width) return Words{};
                            return S::template load<Words>(
                                static_cast<const float*>(from.data) + token * from.stride + column,
                                S::least(int64_t{lanes}, width - column));
                          };
    const auto place = [](const PanelLayout& layout, int64_t channel, int64_t input)
                           THINBIT_LAMBDA {
                             return channel / panel_channels * layout.panel_bytes +
                                    input / PerWord * chunk_bytes + channel % panel_channels * 4;
                           };
    const int64_t padded = (tokens + panel_channels - 1) / panel_channels * panel_channels;
    for (int64_t first = 0; first < padded; first += lanes) {
      for (int64_t column = 0; column < cache.keys.padded_inputs; column += lanes) {
        Words square[lanes];
        THINBIT_UNROLL
        for (int i = 0; i < lanes; ++i) square[i] = load(keys, first + i, column);
        S::transpose(square);
        THINBIT_UNROLL
        for (int i = 0; i < lanes; i += PerWord) {
          if (column + i >= cache.keys.padded_inputs) break;
          S::store(head + place(cache.keys, first, column + i),
                   word_of<PerWord>(square[i], square[i + PerWord - 1]));
        }
      }
    }
    for (int64_t token = 0; token < padded; token += PerWord) {
      for (int64_t column = 0; column < cache.width; column += lanes) {
        S::store(head + cache.values_offset + place(cache.values, column, token),
                 word_of<PerWord>(load(values, token, column),
                                  load(values, token + PerWord - 1, column)));
      }
    }
  }

  // Rounded as float_to_bf16 does.
  template <int PerWord>
  THINBIT_INLINE static Words word_of(Words first, Words second) {
    if constexpr (PerWord == 1) return first;
    const auto rounded = [](Words bits) { return bits + 0x7fff + (bits >> 16 & 1); };
    return rounded(first) >> 16 | (rounded(second) & 0xffff0000);
  }
};

}  // namespace thinbit
