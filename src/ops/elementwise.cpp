#include "ops/elementwise.h"

#include "base/error.h"

namespace thinbit {

Type Binary::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  const Type& first = inputs[0];
  require_floats(first, first.rows, first.columns);
  require_floats(inputs[1], inputs[1].rows == Dim{} ? Dim{} : first.rows, first.columns);
  return first;
}

void Add::apply(const RowCall& call) const noexcept {
  call.kernels.add(call.first, call.others[0].row(call.row), call.result, call.width);
}

void Mul::apply(const RowCall& call) const noexcept {
  call.kernels.multiply(call.first, call.others[0].row(call.row), call.result, call.width);
}

std::string activation_name(Activation kind) {
  constexpr std::array<const char*, activation_count> names = {"", "Silu", "Gelu", "SquaredRelu",
                                                               "Relu"};
  return names[static_cast<size_t>(kind)];
}

Type Activate::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  require(kind != Activation::none && inputs[0].is_plain_f32(), "needs a function and floats");
  return inputs[0];
}

void Activate::apply(const RowCall& call) const noexcept {
  call.kernels.activate(kind, call.first, call.result, call.width);
}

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

}  // namespace thinbit
