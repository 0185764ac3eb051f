#include "ops/epilogue.h"

#include "base/sizes.h"
#include "ops/elementwise.h"

namespace thinbit {

std::string WeightedOp::attributes() const {
  std::string text = epilogue.has_bias ? "+bias" : "";
  if (epilogue.gate != Activation::none)
    text += fmt::format("+{}Gate", activation_name(epilogue.gate));
  if (epilogue.has_residual && epilogue.activates_last) text += "+residual";
  if (epilogue.activation != Activation::none) text += "+" + activation_name(epilogue.activation);
  if (epilogue.has_residual && !epilogue.activates_last) text += "+residual";
  return epilogue.packing ? text + "+Pack" : text;
}

Finish WeightedOp::finish_of(const Binding& binding) const {
  const bool is_gated = epilogue.gate != Activation::none;
  return {.bias = epilogue.has_bias ? binding.inputs[2].row(0) : nullptr,
          .activation = is_gated ? epilogue.gate : epilogue.activation,
          .is_gated = is_gated,
          .activates_last = epilogue.activates_last,
          .residual = epilogue.has_residual ? binding.inputs.back().operand() : Operand{},
          .output = binding.result.operand(),
          .columns = binding.result.type.columns};
}

void WeightedOp::require_count(std::span<const Type> inputs) const {
  require_inputs(inputs, 2 + (epilogue.has_bias ? 1 : 0) + (epilogue.has_residual ? 1 : 0));
}

Type WeightedOp::finished_type(std::span<const Type> inputs, Dim rows, int64_t channels) const {
  int64_t columns = channels;
  if (epilogue.has_bias) require_floats(inputs[2], {}, columns);
  if (epilogue.gate != Activation::none) {
    // The last pair of panels may be partly filled; the first of the two is padded.
    const int64_t pairs = divide_up(columns, 2 * panel_channels);
    columns -= pairs * panel_channels;
    require(columns > (pairs - 1) * panel_channels, "a gate needs pairs of panels");
  }
  if (epilogue.has_residual) require_floats(inputs.back().as_floats(), rows, columns);
  return {Element::f32, rows, columns, epilogue.packing};
}

}  // namespace thinbit
