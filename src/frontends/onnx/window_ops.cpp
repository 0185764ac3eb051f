// Convolutions and pools, in one or two dimensions.
#include <algorithm>

#include "base/sizes.h"
#include "frontends/onnx/call.h"

namespace thinbit {
namespace {

constexpr int64_t max_window_number = 1 << 16;

// A line is an image of height 1.
Tensor as_images(const Call& call, const Tensor& x) {
  require(x.rank() == 3 || x.rank() == 4, "{} spatial axes are unsupported", x.rank() - 2);
  return x.rank() == 4 ? x : call.make.reshape(x, {x.shape()[0], x.shape()[1], 1, x.shape()[2]});
}

Tensor like(const Call& call, const Tensor& images, const Tensor& x) {
  return x.rank() == 4
             ? images
             : call.make.reshape(images, {images.shape()[0], images.shape()[1], images.shape()[3]});
}

struct PaddedWindow {
  Window window;
  std::array<int64_t, 2> after{};  // The padding that was asked for, of y and x.
};

PaddedWindow window_of(const Call& call, const Tensor& x, const Shape& taps) {
  const int64_t count = x.rank() - 2;
  const auto list = [&](const char* name, const Shape& values, int64_t size, int64_t least) {
    const auto fits = [&](int64_t value) { return value >= least && value <= max_window_number; };
    require(std::ssize(values) == size && std::ranges::all_of(values, fits),
            "cannot have the {} {}", name, format_shape(values));
    return values;
  };
  list("kernel", taps, count, 1);
  const Shape strides = list("strides", call.get("strides", Shape(count, 1)), count, 1);
  const Shape dilations = list("dilations", call.get("dilations", Shape(count, 1)), count, 1);
  const Shape pads = list("pads", call.get("pads", Shape(2 * count, 0)), 2 * count, 0);
  const std::string mode = call.text("auto_pad", "NOTSET");
  require(mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
          "auto_pad {:.40} is unsupported", mode);
  PaddedWindow result{{x.shape()[0], {}, {}}};
  for (int64_t i = 0; i < count; ++i) {
    WindowAxis& axis = i == count - 1 ? result.window.x : result.window.y;
    int64_t& after = result.after[2 - count + i];
    axis = {x.shape()[2 + i], taps[i], strides[i], dilations[i], mode == "NOTSET" ? pads[i] : 0};
    after = mode == "NOTSET" ? pads[count + i] : 0;
    const int64_t span = (axis.taps - 1) * axis.dilation + 1;
    if (mode.starts_with("SAME")) {
      const int64_t total = std::max<int64_t>(
          (divide_up(axis.size, axis.stride) - 1) * axis.stride + span - axis.size, 0);
      axis.padding = (total + (mode == "SAME_LOWER" ? 1 : 0)) / 2;
      after = total - axis.padding;
    }
    const int64_t slack = mode == "NOTSET" && call.integer("ceil_mode") != 0 ? axis.stride - 1 : 0;
    const int64_t room = axis.size + axis.padding + after - span + slack;
    require(room >= 0 && axis.size > 0, "a window of {} does not fit an axis of {}", span,
            axis.size);
    axis.outputs = room / axis.stride + 1;
    // Rounding up adds no window that starts past the input.
    if (slack > 0 && (axis.outputs - 1) * axis.stride >= axis.size + axis.padding) --axis.outputs;
  }
  const auto [images, y, across] = result.window;
  call.make.check_size(
      {(y.taps - 1) * y.dilation + 1,
       (across.outputs + slide_pixels) * across.stride + across.taps * across.dilation});
  call.make.check_size({images, y.outputs, across.outputs});
  return result;
}

Tensor conv(const Call& call) {
  const Tensor result = convolve(call, call[0], call.constant(1));
  return call.has(2)
             ? call.make.binary(Operation::add, result, along_axis(call, call[2], result, 1))
             : result;
}

Tensor max_pool(const Call& call) {
  const Tensor images = as_images(call, call[0]);
  return like(call,
              call.make.max_pool(
                  images, window_of(call, call[0], call.get<Shape>("kernel_shape", {})).window),
              call[0]);
}

// For each output, all the taps over those that count.
std::vector<float> corrections(const WindowAxis& axis, int64_t begin, int64_t end) {
  std::vector<float> factors(axis.outputs);
  for (int64_t i = 0; i < axis.outputs; ++i) {
    const int64_t first = i * axis.stride - axis.padding;
    const auto taps_before = [&](int64_t place) {
      return std::min(divide_up(std::max<int64_t>(place - first, 0), axis.dilation), axis.taps);
    };
    factors[i] = static_cast<float>(axis.taps) /
                 static_cast<float>(std::max<int64_t>(taps_before(end) - taps_before(begin), 1));
  }
  return factors;
}

Tensor average_pool(const Call& call) {
  const Tensor images = as_images(call, call[0]);
  const auto [window, after] = window_of(call, call[0], call.get<Shape>("kernel_shape", {}));
  const int64_t channels = images.shape()[1];
  const Tensor weights = call.make.scalar(1 / static_cast<float>(window.taps()))
                             .expanded({channels, 1, window.y.taps, window.x.taps});
  Tensor result = call.make.convolve(images, weights, window, channels, call.label());
  const int64_t counted = call.integer("count_include_pad") != 0 ? 1 : 0;
  Tensor factors = call.make.scalar(1);
  for (const int64_t i : {0, 1}) {
    const WindowAxis& axis = i == 0 ? window.y : window.x;
    const std::vector<float> values =
        corrections(axis, -counted * axis.padding, axis.size + counted * after[i]);
    if (std::ranges::count(values, 1) == axis.outputs) continue;
    factors = call.make.binary(Operation::multiply, factors,
                               call.make.constant(Array::of(
                                   i == 0 ? Shape{axis.outputs, 1} : Shape{axis.outputs}, values)));
  }
  if (factors.rank() > 0) result = call.make.binary(Operation::multiply, result, factors);
  return like(call, result, call[0]);
}

Tensor global_pool(Reduction kind, const Call& call) {
  const Axes all = all_axes(call[0].rank());
  return call.make.reduce(kind, call[0], {all.begin() + call[0].axis(1) + 1, all.end()});
}

}  // namespace

Tensor convolve(const Call& call, const Tensor& x, const Tensor& weights) {
  const Tensor images = as_images(call, x);
  require(weights.rank() == x.rank() && is_float(x.dtype) && is_float(weights.dtype),
          "the weights do not fit the input");
  const Window window = window_of(call, x, weights.view.part(2, x.rank()).shape).window;
  return like(call,
              call.make.convolve(images, as_images(call, weights), window, call.integer("group", 1),
                                 call.label()),
              x);
}

void add_window_ops(Importers& table) {
  table["Conv"] = conv;
  table["MaxPool"] = max_pool;
  table["AveragePool"] = average_pool;
  table["GlobalAveragePool"] = std::bind_front(global_pool, Reduction::mean);
  table["GlobalMaxPool"] = std::bind_front(global_pool, Reduction::maximum);
}

}  // namespace thinbit
