#include "ops/sliding.h"

#include <algorithm>

#include "base/sizes.h"
#include "ops/pieces.h"

namespace thinbit {
namespace {

// Each vector of channels passes over a band of lines, which should stay in L2 meanwhile.
constexpr int64_t band_bytes = 256 << 10;

Dim output_rows(const Window& window, const Type& x) {
  require_floats(x.as_floats(), {Symbol::none, window.input_rows()}, x.columns);
  return {Symbol::none, window.output_rows()};
}

// Threads share out lines, as the products before and after do, unless an image has very few.
std::unique_ptr<Step> slide_step(const Slide& slide, const Binding& binding) {
  const Kernels& kernels = *binding.kernels;
  const Window& window = slide.window;
  const int64_t channels = slide.finish.columns;
  const int64_t lines = window.images * window.y.outputs;
  const int64_t line_bytes = window.y.stride * window.x.size * binding.inputs[0].type.row_bytes();
  const bool by_lines = lines * window.y.stride >= int64_t{4} * binding.threads;
  const int64_t band = std::max(band_bytes / line_bytes, 2 * window.y.taps);
  const int64_t bands =
      by_lines ? std::min(round_up(divide_up(lines, band), binding.threads), lines) : 1;
  const int64_t strips = by_lines ? 1 : divide_up(channels, channel_unit);
  const auto run = [=, &kernels](Range items, std::byte* scratch) {
    if (!by_lines) {
      return kernels.slide(
          slide, {0, lines},
          {items.begin * channel_unit, std::min(items.end * channel_unit, channels)}, scratch);
    }
    for (int64_t i = items.begin; i < items.end; ++i) {
      kernels.slide(slide, {lines * i / bands, lines * (i + 1) / bands}, {0, channels}, scratch);
    }
  };
  const int64_t work = checked_multiply(binding.result.type.count(), window.taps());
  Cost cost;
  cost.macs[f32_arithmetic] = static_cast<double>(work);
  return step_of(
      {bands * strips, divide_up(work, 4 * bands * strips), run, slide_scratch_bytes(window), cost},
      binding.threads);
}

}  // namespace

Type Depthwise::result_type(std::span<const Type> inputs) const {
  require_count(inputs);
  require_floats(inputs[1], {Symbol::none, window.taps()}, inputs[0].columns);
  return finished_type(inputs, output_rows(window, inputs[0]), inputs[0].columns);
}

std::unique_ptr<Step> Depthwise::bind(Binding binding) const {
  return slide_step(
      {window, binding.inputs[0].operand(), binding.inputs[1].operand(), finish_of(binding)},
      binding);
}

Type MaxPool::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  return {Element::f32, output_rows(window, inputs[0]), inputs[0].columns};
}

std::unique_ptr<Step> MaxPool::bind(Binding binding) const {
  const Finish finish{.output = binding.result.operand(), .columns = binding.result.type.columns};
  return slide_step({window, binding.inputs[0].operand(), {}, finish}, binding);
}

}  // namespace thinbit
