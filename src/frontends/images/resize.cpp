#include "frontends/images/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

namespace thinbit {
namespace {

constexpr int64_t channels = Image::channels;
// Of an int32, this leaves 8 bits for a level and 2 for the cubic's overshoot.
constexpr int fraction_bits = 22;

// The neighbouring pixels that make one pixel of the result, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

double response(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (filter == Filter::bilinear) return std::max(1 - x, 0.0);
  // Keys' cubic with a = -1/2.
  if (x < 1) return ((1.5 * x - 2.5) * x * x) + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

Taps taps_of(int64_t index, int64_t old_length, int64_t new_length, Filter filter) {
  const double step = static_cast<double>(old_length) / static_cast<double>(new_length);
  const double stretch = std::max(step, 1.0);
  const double reach = stretch * (filter == Filter::bilinear ? 1 : 2);
  const double centre = (static_cast<double>(index) + 0.5) * step;
  Taps taps{std::max<int64_t>(std::llround(centre - reach), 0), {}};
  const int64_t end = std::min<int64_t>(std::llround(centre + reach), old_length);
  std::vector<double> responses;
  for (int64_t at = taps.first; at < end; ++at) {
    responses.push_back(response(filter, (static_cast<double>(at) + 0.5 - centre) / stretch));
  }
  const double sum = std::accumulate(responses.begin(), responses.end(), 0.0);
  for (const double value : responses) {
    taps.weights.push_back(static_cast<int32_t>(std::lround(value / sum * (1 << fraction_bits))));
  }
  return taps;
}

// All taps along one axis. They count from `first`, and reach `length` pixels.
struct Axis {
  int64_t first = 0;
  int64_t length = 0;
  std::vector<Taps> taps;
};

Axis axis_of(int64_t begin, int64_t count, int64_t old_length, int64_t new_length, Filter filter) {
  Axis axis;
  for (int64_t index = begin; index < begin + count; ++index) {
    axis.taps.push_back(taps_of(index, old_length, new_length, filter));
  }
  axis.first = axis.taps.front().first;
  for (Taps& taps : axis.taps) taps.first -= axis.first;
  axis.length = axis.taps.back().first + std::ssize(axis.taps.back().weights);
  return axis;
}

// Part of an image.
struct View {
  const uint8_t* pixels;
  int64_t row_step;
  ImageSize size;
};

View view_of(const Image& image) {
  return {image.pixels.data(), image.size.width * channels, image.size};
}

uint8_t to_level(int32_t sum) {
  return std::clamp((sum + (1 << (fraction_bits - 1))) >> fraction_bits, 0, 255);
}

Image change_width(const View& view, const Axis& columns) {
  Image result = Image::blank({view.size.height, std::ssize(columns.taps)});
  uint8_t* out = result.pixels.data();
  for (int64_t row = 0; row < view.size.height; ++row) {
    for (const auto& [first, weights] : columns.taps) {
      std::array<int32_t, channels> sums{};
      const uint8_t* level = view.pixels + (row * view.row_step) + (first * channels);
      for (const int32_t weight : weights) {
        for (int32_t& sum : sums) sum += weight * *level++;
      }
      out = std::ranges::transform(sums, out, to_level).out;
    }
  }
  return result;
}

Image change_height(const View& view, const Axis& rows) {
  Image result = Image::blank({std::ssize(rows.taps), view.size.width});
  uint8_t* out = result.pixels.data();
  for (const Taps& taps : rows.taps) {
    std::vector<int32_t> sums(view.size.width * channels);
    for (int64_t row = taps.first; const int32_t weight : taps.weights) {
      const uint8_t* level = view.pixels + (row++ * view.row_step);
      for (int32_t& sum : sums) sum += weight * *level++;
    }
    out = std::ranges::transform(sums, out, to_level).out;
  }
  return result;
}

}  // namespace

Image resize(const Image& image, ImageSize whole, const ImageWindow& window, Filter filter) {
  const auto [height, width] = image.size;
  const Axis rows = axis_of(window.top, window.size.height, height, whole.height, filter);
  const Axis columns = axis_of(window.left, window.size.width, width, whole.width, filter);
  const View used{&image.pixels[(rows.first * width + columns.first) * channels],
                  width * channels,
                  {rows.length, columns.length}};
  // The order shows in the rounding. This is Pillow 13's.
  if (height > whole.height && height - whole.height > 2 * (width - whole.width)) {
    return change_width(view_of(change_height(used, rows)), columns);
  }
  return change_height(view_of(change_width(used, columns)), rows);
}

}  // namespace thinbit
