// Lays the pixels under a window side by side, so that a convolution is a matrix product.
#pragma once

#include "kernels/kernels.h"
#include "kernels/vectors.h"

namespace thinbit {

template <class Isa>
class GatherBody {
 public:
  [[gnu::flatten]] static void run(const Patches& given, Range rows, std::byte* to,
                                   int64_t stride) noexcept {
    const Patches patches = given;
    const auto [images, y, x] = patches.window;
    const int64_t bytes = patches.pixel_bytes;
    const bool is_one_run = x.dilation == 1 && patches.stride == bytes;
    int64_t column = rows.begin % x.outputs;
    int64_t line = rows.begin / x.outputs % y.outputs;
    const std::byte* image =
        patches.pixels + rows.begin / x.outputs / y.outputs * y.size * x.size * patches.stride;
    for (int64_t row = rows.begin; row < rows.end; ++row, to += stride) {
      const int64_t left = column * x.stride - x.padding;
      std::byte* next = to;
      for (int64_t tap = 0; tap < y.taps; ++tap) {
        const int64_t at = line * y.stride - y.padding + tap * y.dilation;
        const bool is_inside = at >= 0 && at < y.size;
        if (is_inside && is_one_run && left >= 0 && left + x.taps <= x.size) {
          next = copy(image + (at * x.size + left) * bytes, x.taps * bytes, next);
          continue;
        }
        for (int64_t i = left; i < left + x.taps * x.dilation; i += x.dilation) {
          const bool is_pixel = is_inside && i >= 0 && i < x.size;
          next = copy(is_pixel ? image + (at * x.size + i) * patches.stride : patches.padding,
                      bytes, next);
        }
      }
      if (++column < x.outputs) continue;
      column = 0;
      if (++line < y.outputs) continue;
      line = 0;
      image += y.size * x.size * patches.stride;
    }
  }

 private:
  // The runs are too short to be worth a call. The last piece overlaps the one before.
  template <int Piece = Isa::vector_bytes>
  THINBIT_INLINE static std::byte* copy(const std::byte* from, int64_t bytes, std::byte* to) {
    if constexpr (Piece > 1) {
      if (bytes < Piece) return copy<Piece / 2>(from, bytes, to);
    }
    if constexpr (Piece == Isa::vector_bytes) {
      _Pragma("GCC unroll 1") for (int64_t at = 0; at + Piece < bytes; at += Piece) {
        auto words = Simd<Isa>::template load<typename Isa::Words>(from + at);
        Simd<Isa>::hide(words);
        Simd<Isa>::store(to + at, words);
      }
    } else {
      __builtin_memcpy(to, from, Piece);
    }
    __builtin_memcpy(to + bytes - Piece, from + bytes - Piece, Piece);
    return to + bytes;
  }
};

}  // namespace thinbit
