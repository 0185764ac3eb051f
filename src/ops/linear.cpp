#include "ops/linear.h"

#include <algorithm>

#include "base/sizes.h"
#include "ops/elementwise.h"

namespace thinbit {
namespace {

// With few rows, a task reads at least this much of the weights.
constexpr int64_t bytes_per_task = 32768;
// Each part of the rows reads and unpacks the weights again, so the parts stay this tall.
constexpr int64_t tiles_per_part = 16;

// The rows of one phase, with their weights.
class PhaseProduct {
 public:
  PhaseProduct(const Epilogue& epilogue, const Binding& binding, Phase phase)
      : kernels_(*binding.kernels), threads_(binding.threads) {
    const Buffer& x = binding.inputs[0];
    const Buffer& weights = binding.inputs[1];
    require(x.type.packing.has_value(), "the input of a Linear must be packed");
    channels_ = weights.type.rows.size;
    matmul_ = {.layout = PanelLayout((*x.type.packing)[phase], x.type.columns),
               .weights = weights.panels[phase],
               .inputs = x.data,
               .input_stride = x.stride,
               .bias = epilogue.has_bias ? binding.inputs[2].row(0) : nullptr,
               .gate = epilogue.gate,
               .residual = epilogue.has_residual ? binding.inputs.back().row(0) : nullptr,
               .residual_stride = binding.inputs.back().float_stride(),
               .output = binding.result.row(0),
               .output_stride = binding.result.float_stride(),
               .columns = binding.result.type.columns};
  }

  const PanelLayout& layout() const { return matmul_.layout; }

  int plan(Range rows) noexcept {
    rows_ = rows;
    const int64_t count = rows.end - rows.begin;
    if (count == 0) return 0;
    const int64_t strip = kernels_.strip_channels;
    const int64_t tiles = divide_up(count, kernels_.tile_rows);
    const int64_t strip_bytes = strip / panel_channels * layout().panel_bytes;
    task_channels_ = strip * divide_up(bytes_per_task, strip_bytes * tiles);
    channel_tasks_ = divide_up(channels_, task_channels_);
    // A thread's share is the rows that it had in the steps before, which are in its own cache.
    const int64_t parts = std::clamp<int64_t>(tiles / tiles_per_part, 1, threads_);
    task_rows_ = divide_up(tiles, parts) * kernels_.tile_rows;
    return static_cast<int>(channel_tasks_ * divide_up(count, task_rows_));
  }

  void run(int task, std::byte* scratch) const noexcept {
    const int64_t row = rows_.begin + task / channel_tasks_ * task_rows_;
    const int64_t channel = task % channel_tasks_ * task_channels_;
    kernels_.matmul(matmul_, {row, std::min(rows_.end, row + task_rows_)},
                    {channel, std::min(channels_, channel + task_channels_)}, scratch);
  }

  // Of the rows last planned.
  void add_cost(Cost& cost) const {
    if (rows_.end == rows_.begin) return;
    cost.bytes += static_cast<double>(divide_up(channels_, panel_channels) * layout().panel_bytes);
    cost.macs[layout().format.arithmetic()] +=
        static_cast<double>((rows_.end - rows_.begin) * channels_ * layout().inputs);
  }

 private:
  const Kernels& kernels_;
  int threads_;
  int64_t channels_ = 0;
  Matmul matmul_;
  Range rows_{};
  int64_t task_rows_ = 0;
  int64_t task_channels_ = 0;
  int64_t channel_tasks_ = 0;
};

class LinearStep final : public Step {
 public:
  LinearStep(const Epilogue& epilogue, const Binding& binding)
      : dim_(binding.result.type.rows),
        prompt_(epilogue, binding, prompt_phase),
        generated_(epilogue, binding, generated_phase) {}

  int64_t scratch_bytes() const override {
    return std::max(matmul_scratch_bytes(prompt_.layout()),
                    matmul_scratch_bytes(generated_.layout()));
  }

  int plan(const Batch& batch) noexcept override {
    const int64_t rows = batch.rows(dim_);
    // Where the phases agree, the weights are read once for both.
    const int64_t split =
        prompt_.layout().format == generated_.layout().format ? rows : batch.prompt_rows(dim_);
    prompt_tasks_ = prompt_.plan({0, split});
    return prompt_tasks_ + generated_.plan({split, rows});
  }

  void run(const Batch& /*batch*/, int task, std::byte* scratch) const noexcept override {
    if (task < prompt_tasks_) return prompt_.run(task, scratch);
    generated_.run(task - prompt_tasks_, scratch);
  }

  Cost cost(const Batch& /*batch*/) const override {
    Cost cost;
    prompt_.add_cost(cost);
    generated_.add_cost(cost);
    return cost;
  }

 private:
  Dim dim_;
  PhaseProduct prompt_;
  PhaseProduct generated_;
  int prompt_tasks_ = 0;
};

}  // namespace

std::string Linear::attributes() const {
  std::string text = epilogue.has_bias ? "+bias" : "";
  if (epilogue.gate != Activation::none)
    text += fmt::format("+{}Gate", activation_name(epilogue.gate));
  return epilogue.has_residual ? text + "+residual" : text;
}

Type Linear::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2 + (epilogue.has_bias ? 1 : 0) + (epilogue.has_residual ? 1 : 0));
  const Type& x = inputs[0];
  const Type& weights = inputs[1];
  require(weights.is_matrix(), "needs a weight matrix");
  require(x.element == Element::f32 && x.rows.symbol != Symbol::none &&
              x.columns == weights.columns && (!x.packing || x.packing == weights.packing),
          "the input does not fit the weights");
  int64_t columns = weights.rows.size;
  if (epilogue.has_bias) require_floats(inputs[2], {}, columns);
  if (epilogue.gate != Activation::none) {
    // The last pair of panels may be partly filled; the first of the two is padded.
    const int64_t pairs = divide_up(columns, 2 * panel_channels);
    columns -= pairs * panel_channels;
    require(columns > (pairs - 1) * panel_channels, "a gate needs pairs of panels");
  }
  if (epilogue.has_residual) require_floats(inputs.back(), x.rows, columns);
  return {Element::f32, x.rows, columns};
}

std::unique_ptr<Step> Linear::bind(Binding binding) const {
  return std::make_unique<LinearStep>(epilogue, binding);
}

Type Pack::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  const auto& [prompt, generated] = layouts_;
  require_floats(inputs[0], inputs[0].rows, prompt.inputs);
  return {Element::f32, inputs[0].rows, prompt.inputs, Packing{prompt.format, generated.format}};
}

void Pack::apply(const RowCall& call) const noexcept {
  call.kernels.pack(layouts_[call.phase], call.first, reinterpret_cast<std::byte*>(call.result));
}

}  // namespace thinbit
