// Resize, as a weighted sum of a few gathers along each axis in turn.
#include <algorithm>
#include <cmath>

#include "frontends/onnx/call.h"

namespace thinbit {
namespace {

// Where output `index` lies in the input.
double source_of(const std::string& mode, double index, double size, double outputs, double scale) {
  const double centred = (index + 0.5) / scale - 0.5;
  if (mode == "half_pixel") return centred;
  if (mode == "half_pixel_symmetric") return centred + size / 2 * (1 - outputs / (scale * size));
  if (mode == "pytorch_half_pixel") return outputs > 1 ? centred : 0;
  if (mode == "align_corners") return outputs > 1 ? index * (size - 1) / (outputs - 1) : 0;
  require(mode == "asymmetric", "the coordinates {:.40} are unsupported", mode);
  return index / scale;
}

double nearest(const std::string& mode, double x) {
  if (mode == "round_prefer_floor") return std::ceil(x - 0.5);
  if (mode == "round_prefer_ceil") return std::floor(x + 0.5);
  require(mode == "floor" || mode == "ceil", "the rounding {:.40} is unsupported", mode);
  return mode == "floor" ? std::floor(x) : std::ceil(x);
}

double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return (((distance - 5) * distance + 8) * distance - 4) * a;
}

Tensor resize_axis(const Call& call, const Tensor& x, int64_t axis, int64_t outputs, double scale) {
  const std::string mode = call.text("mode", "nearest");
  require(mode == "nearest" || mode == "linear" || mode == "cubic",
          "the mode {:.40} is unsupported", mode);
  const int64_t taps = mode == "nearest" ? 1 : mode == "linear" ? 2 : 4;
  const std::string coordinates = call.text("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = call.text("nearest_mode", "round_prefer_floor");
  const auto size = static_cast<double>(x.shape()[axis]);
  Tensor sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    Shape indexes(outputs);
    std::vector<float> weights(outputs);
    for (int64_t i = 0; i < outputs; ++i) {
      const double at =
          source_of(coordinates, static_cast<double>(i), size, static_cast<double>(outputs), scale);
      const int64_t offset = tap + 1 - taps / 2;
      const double index =
          taps == 1 ? nearest(rounding, at) : std::floor(at) + static_cast<double>(offset);
      const double distance = std::abs(at - index);
      indexes[i] = static_cast<int64_t>(std::clamp(index, 0.0, size - 1));
      weights[i] = static_cast<float>(
          taps == 4 ? cubic_weight(distance, call.get("cubic_coeff_a", -0.75F)) : 1 - distance);
    }
    Tensor part = call.make.gather(x, call.make.constant(Array::of({outputs}, indexes)), axis);
    if (taps == 1) return part;
    part = call.make.binary(
        Operation::multiply, part,
        along_axis(call, call.make.constant(Array::of({outputs}, weights)), part, axis));
    sum = tap == 0 ? part : call.make.binary(Operation::add, sum, part);
  }
  return sum;
}

}  // namespace

Tensor resize(const Call& call) {
  call.refuse("antialias");
  call.refuse("exclude_outside");
  require(call.text("keep_aspect_ratio_policy", "stretch") == "stretch" && call[0].count() > 0,
          "keep_aspect_ratio_policy and empty inputs are unsupported");
  Tensor x = call[0];
  const Axes axes = call.get("axes", all_axes(x.rank()));
  const Shape sizes = call.has(3) ? call.integers(3) : Shape{};
  const std::vector<float> scales = sizes.empty() ? call.floats(2) : std::vector<float>{};
  require(sizes.size() + scales.size() == axes.size(), "needs a size or a scale for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = x.axis(axes[i]);
    const auto size = static_cast<double>(x.shape()[axis]);
    const double scale = sizes.empty() ? scales[i] : static_cast<double>(sizes[i]) / size;
    require(scale * size >= 1 && scale * size < INT32_MAX, "cannot scale {} by {}", size, scale);
    Shape shape = x.shape();
    shape[axis] = sizes.empty() ? static_cast<int64_t>(scale * size) : sizes[i];
    call.make.check_size(shape);
    if (scale != 1) x = resize_axis(call, x, axis, shape[axis], scale);
  }
  return x;
}

}  // namespace thinbit
