#include "ops/linear.h"

#include <algorithm>

#include "base/error.h"
#include "ops/direct_product.h"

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
    Cost cost = prompt_.cost();
    cost += generated_.cost();
    return cost;
  }

 private:
  Product product_of(const Linear& linear, const Binding& binding, Phase phase) {
    const Epilogue& epilogue = linear.epilogue;
    const Buffer& x = binding.inputs[0];
    const Buffer& result = binding.result;
    if (epilogue.packing)
      result_layouts_[phase] = {(*epilogue.packing)[phase], result.type.columns};
    Matmul matmul{.layout = PanelLayout(x.type.packing.value_or(Packing{})[phase], x.type.columns),
                  .weights = binding.inputs[1].panels[phase],
                  .inputs = x.data,
                  .input_stride = x.stride,
                  .finish = linear.finish_of(binding)};
    if (epilogue.packing) matmul.finish.packing = &result_layouts_[phase];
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

Type Linear::result_type(std::span<const Type> inputs) const {
  require_count(inputs);
  const Type& x = inputs[0];
  const Type& weights = inputs[1];
  require(weights.is_matrix(), "needs a weight matrix");
  const bool is_on_grid = x.grid && epilogue.gate == Activation::none &&
                          weights.packing == Packing{grid_format, grid_format};
  require((x.element == Element::f32 || is_on_grid) &&
              (!x.packing || x.packing == weights.packing) &&
              x.columns * (window ? window->taps() : 1) == weights.columns &&
              (!window || (x.rows == Dim{Symbol::none, window->input_rows()} && !x.packing)),
          "the input does not fit the weights");
  require(!epilogue.packing || (x.packing && has_partials(weights.rows.size, weights.columns)),
          "only a sum of partials can pack its result");
  return finished_type(inputs, window ? Dim{Symbol::none, window->output_rows()} : x.rows,
                       weights.rows.size);
}

std::unique_ptr<Step> Linear::bind(Binding binding) const {
  const Type& x = binding.inputs[0].type;
  require(binding.inputs[0].data != nullptr, "the input of a Linear cannot be a weight matrix");
  if (x.packing) return std::make_unique<LinearStep>(*this, binding);
  require(x.rows.symbol == Symbol::none, "the input of a Linear must be packed");
  return direct_product(*this, binding);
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
