// Slides a window over each channel by itself: a depthwise convolution, or a pool.
//
// A vector of channels at a time, each line of the input becomes padded floats once, in a ring that
// stays in L1. So the inner loop has no borders and no conversions.
#pragma once

#include "kernels/bodies/epilogue.h"
#include "kernels/kernels.h"

namespace thinbit {

template <class Isa>
class SlideBody {
  using S = Simd<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr int pixels = slide_pixels;

 public:
  static void run(const Slide& slide, Range lines, Range channels, std::byte* scratch) noexcept {
    const SlideBody body(slide, scratch);
    const Floats outside = S::splat(slide.weights.data == nullptr ? -__builtin_inff() : 0);
    for (int64_t i = 0; i < body.ring_lines_ * body.width_; ++i) body.ring_[i] = outside;
    for (int64_t channel = channels.begin; channel < channels.end; channel += Isa::lanes) {
      body.run_channels(lines, channel, S::least(int64_t{Isa::lanes}, channels.end - channel),
                        outside);
    }
  }

 private:
  THINBIT_INLINE SlideBody(const Slide& slide, std::byte* scratch)
      : slide_(slide),
        y_(slide.window.y),
        x_(slide.window.x),
        outputs_((x_.outputs + pixels - 1) / pixels * pixels),
        width_((outputs_ - 1) * x_.stride + (x_.taps - 1) * x_.dilation + 1),
        ring_lines_((y_.taps - 1) * y_.dilation + 1),
        weights_(reinterpret_cast<Floats*>(scratch)),
        sums_(weights_ + y_.taps * x_.taps),
        ring_(sums_ + slide_batch + outputs_),
        add_up_(choose_sum()) {}

  using AddUp = void (SlideBody::*)(int64_t slot, Floats* results) const;
  THINBIT_INLINE AddUp choose_sum() const {
    if (slide_.weights.data == nullptr) return &SlideBody::add_up<true>;
    if (x_.dilation > 1 || x_.stride > 2) return &SlideBody::add_up<false>;
    if (x_.taps == 3)
      return x_.stride == 1 ? &SlideBody::add_up<false, 3, 1> : &SlideBody::add_up<false, 3, 2>;
    if (x_.taps == 5)
      return x_.stride == 1 ? &SlideBody::add_up<false, 5, 1> : &SlideBody::add_up<false, 5, 2>;
    return x_.taps == 7 && x_.stride == 1 ? &SlideBody::add_up<false, 7, 1>
                                          : &SlideBody::add_up<false>;
  }

  THINBIT_INLINE void run_channels(Range lines, int64_t channel, int64_t count,
                                   Floats outside) const {
    for (int64_t tap = 0; slide_.weights.data != nullptr && tap < y_.taps * x_.taps; ++tap) {
      weights_[tap] = Columns<Isa>(slide_.weights, channel, count).load(tap);
    }
    int64_t image = lines.begin / y_.outputs;
    int64_t top = lines.begin % y_.outputs * y_.stride;  // These count padded lines.
    int64_t loaded = top;
    int64_t unfinished = lines.begin;
    int64_t slot = 0;  // Of the top line.
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      for (loaded = S::greatest(loaded, top); loaded < top + ring_lines_; ++loaded) {
        Floats* const to = ring_line(slot + loaded - top);
        const int64_t at = loaded - y_.padding;
        if (at < 0 || at >= y_.size) {
          for (int64_t i = 0; i < width_; ++i) to[i] = outside;
        } else if (count == Isa::lanes) {
          load_line({slide_.input, channel, Isa::lanes}, image * y_.size + at, to);
        } else {
          load_line({slide_.input, channel, count}, image * y_.size + at, to);
        }
      }
      Floats* const sums = sums_ + (line - unfinished) * x_.outputs;
      (this->*add_up_)(slot, sums);
      if (line + 1 == lines.end || (line + 1 - unfinished) * x_.outputs >= slide_batch) {
        Finisher<Isa>::run(slide_.finish, {reinterpret_cast<float*>(sums_), Isa::lanes},
                           {unfinished * x_.outputs, (line + 1) * x_.outputs},
                           {channel, channel + count});
        unfinished = line + 1;
      }
      top += y_.stride;
      slot += y_.stride;
      while (slot >= ring_lines_) slot -= ring_lines_;
      if (top < y_.outputs * y_.stride) continue;
      top = loaded = 0;
      ++image;
    }
  }

  THINBIT_INLINE Floats* ring_line(int64_t slot) const {
    return ring_ + (slot < ring_lines_ ? slot : slot - ring_lines_) * width_;
  }

  THINBIT_INLINE void load_line(const Columns<Isa> columns, int64_t line, Floats* to) const {
    const int64_t first = line * x_.size;
    const int64_t count = S::least(x_.size, width_ - x_.padding);
    to += x_.padding;
    int64_t i = 0;
    for (; i + pixels <= count; i += pixels) {
      columns.template load<pixels>(first + i, [&](int64_t r, Floats x) { to[i + r] = x; });
    }
    for (; i < count; ++i) to[i] = columns.load(first + i);
  }

  // With constant taps and stride, each pixel is loaded once for all the taps of a line.
  template <bool IsMaximum, int Taps = 0, int Stride = 0>
  void add_up(int64_t slot, Floats* __restrict results) const {
    const WindowAxis x = x_;
    const int64_t stride = Taps > 0 ? Stride : x.stride;
    for (int64_t first = 0; first < outputs_; first += pixels) {
      Floats sums[pixels];
      THINBIT_UNROLL
      for (Floats& sum : sums) sum = S::splat(IsMaximum ? -__builtin_inff() : 0);
      const Floats* weights = weights_;
      _Pragma("GCC unroll 1") for (int64_t tap = 0; tap < y_.taps; ++tap, weights += x.taps) {
        const Floats* from = ring_line(slot + tap * y_.dilation) + first * stride;
        if constexpr (Taps > 0) {
          add_line<Taps, Stride>(from, weights, sums);
          continue;
        }
        _Pragma("GCC unroll 1") for (int64_t k = 0; k < x.taps; ++k, from += x.dilation) {
          THINBIT_UNROLL
          for (int64_t i = 0; i < pixels; ++i) {
            const Floats input = from[i * stride];
            sums[i] =
                IsMaximum ? S::greatest(input, sums[i]) : Isa::fma(input, weights[k], sums[i]);
          }
        }
      }
      THINBIT_UNROLL
      for (int64_t i = 0; i < pixels; ++i) results[first + i] = sums[i];
    }
  }

  template <int Taps, int Stride>
  THINBIT_INLINE static void add_line(const Floats* from, const Floats* weights,
                                      Floats (&sums)[pixels]) {
    THINBIT_UNROLL
    for (int at = 0; at < (pixels - 1) * Stride + Taps; ++at) {
      const Floats input = from[at];
      THINBIT_UNROLL
      for (int k = at % Stride; k < Taps; k += Stride) {
        const int i = (at - k) / Stride;
        if (k > at || i >= pixels) continue;
        sums[i] = Isa::fma(input, weights[k], sums[i]);
      }
    }
  }

  const Slide& slide_;
  WindowAxis y_;
  WindowAxis x_;
  int64_t outputs_;  // Of a line, padded.
  int64_t width_;    // Of a line in the ring.
  int64_t ring_lines_;
  Floats* weights_;
  Floats* sums_;
  Floats* ring_;
  AddUp add_up_;
};

}  // namespace thinbit
