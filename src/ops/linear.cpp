#include "ops/linear.h"

#include <algorithm>

#include "base/sizes.h"
#include "ops/elementwise.h"

namespace thinbit {
namespace {

class LinearStep final : public Step {
 public:
  LinearStep(const Linear& linear, const Binding& binding)
      : dim_(binding.result.type.rows),
        prompt_(product_of(linear, binding, prompt_phase)),
        generated_(product_of(linear, binding, generated_phase)),
        phases_agree_(!binding.inputs[0].type.depends_on_phase() &&
                      !binding.result.type.depends_on_phase()) {}

  int64_t scratch_bytes() const override {
    return std::max(prompt_.scratch_bytes(), generated_.scratch_bytes());
  }

  int plan(const Batch& batch) noexcept override {
    const int64_t rows = batch.rows(dim_);
    // Where the phases agree, the weights are read once for both.
    const int64_t split = phases_agree_ ? rows : batch.prompt_rows(dim_);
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
  Product product_of(const Linear& linear, const Binding& binding, Phase phase) {
    const Epilogue& epilogue = linear.epilogue;
    const Buffer& x = binding.inputs[0];
    const Buffer& result = binding.result;
    require(x.type.packing.has_value(), "the input of a Linear must be packed");
    if (epilogue.packing)
      result_layouts_[phase] = {(*epilogue.packing)[phase], result.type.columns};
    const bool is_gated = epilogue.gate != Activation::none;
    const Matmul matmul{
        .layout = PanelLayout((*x.type.packing)[phase], x.type.columns),
        .weights = binding.inputs[1].panels[phase],
        .inputs = x.data,
        .input_stride = x.stride,
        .finish = {.bias = epilogue.has_bias ? binding.inputs[2].row(0) : nullptr,
                   .activation = is_gated ? epilogue.gate : epilogue.activation,
                   .is_gated = is_gated,
                   .residual = epilogue.has_residual ? binding.inputs.back().row(0) : nullptr,
                   .residual_stride = binding.inputs.back().float_stride(),
                   .output = result.row(0),
                   .output_stride = result.float_stride(),
                   .columns = result.type.columns,
                   .packing = epilogue.packing ? &result_layouts_[phase] : nullptr}};
    return {matmul, binding.inputs[1].type.rows.size, linear.schedules[phase], *binding.kernels,
            binding.threads};
  }

  Dim dim_;
  std::array<PanelLayout, phase_count> result_layouts_;
  Product prompt_;
  Product generated_;
  bool phases_agree_;
  int prompt_tasks_ = 0;
};

}  // namespace

std::string Linear::attributes() const {
  std::string text = epilogue.has_bias ? "+bias" : "";
  if (epilogue.gate != Activation::none)
    text += fmt::format("+{}Gate", activation_name(epilogue.gate));
  if (epilogue.activation != Activation::none) text += "+" + activation_name(epilogue.activation);
  if (epilogue.has_residual) text += "+residual";
  return epilogue.packing ? text + "+Pack" : text;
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
  require(!epilogue.packing || has_partials(weights.rows.size, weights.columns),
          "only a sum of partials can pack its result");
  return {Element::f32, x.rows, columns, epilogue.packing};
}

std::unique_ptr<Step> Linear::bind(Binding binding) const {
  return std::make_unique<LinearStep>(*this, binding);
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
