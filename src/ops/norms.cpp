#include "ops/norms.h"

#include "base/error.h"

namespace thinbit {

Type RmsNorm::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  require_floats(inputs[1], {}, inputs[1].columns);
  require(inputs[0].is_plain_f32() && inputs[0].columns % inputs[1].columns == 0,
          "the weight must divide the row");
  return inputs[0];
}

void RmsNorm::apply(const RowCall& call) const noexcept {
  const Buffer& weight = call.others[0];
  const int64_t width = weight.type.columns;
  for (int64_t first = 0; first < call.width; first += width) {
    call.kernels.rms_norm(call.first + first, weight.row(0), epsilon, call.result + first, width);
  }
}

Type LayerNorm::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 3);
  require_floats(inputs[0], inputs[0].rows, inputs[0].columns);
  for (const Type& type : inputs.subspan(1)) require_floats(type, {}, inputs[0].columns);
  return inputs[0];
}

void LayerNorm::apply(const RowCall& call) const noexcept {
  call.kernels.layer_norm(call.first, call.others[0].row(0), call.others[1].row(0), epsilon,
                          call.result, call.width);
}

Type Softmax::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  require_floats(inputs[0], inputs[0].rows, inputs[0].columns);
  return inputs[0];
}

void Softmax::apply(const RowCall& call) const noexcept {
  call.kernels.softmax(call.first, call.result, call.width);
}

}  // namespace thinbit
