// How a convolution or a pool moves over images. A pixel is a row, and its channels are the
// columns.
#pragma once

#include <cstdint>

namespace thinbit {

struct WindowAxis {
  int64_t size = 1;  // Of the input.
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  // Before the input. What lies after it follows from the outputs.
  int64_t outputs = 1;

  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  int64_t taps() const { return y.taps * x.taps; }
  int64_t input_rows() const { return images * y.size * x.size; }
  int64_t output_rows() const { return images * y.outputs * x.outputs; }
  // Whether each output reads just its own pixel.
  bool is_pointwise() const {
    return y == WindowAxis{.size = y.size, .outputs = y.size} &&
           x == WindowAxis{.size = x.size, .outputs = x.size};
  }

  bool operator==(const Window&) const = default;

  int64_t images = 1;
  WindowAxis y;
  WindowAxis x;
};

}  // namespace thinbit
