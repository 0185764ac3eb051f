#include "ops/excited.h"

#include <algorithm>

#include "base/error.h"
#include "ops/direct_product.h"

namespace thinbit {

Type ExcitedLinear::scaled_type(const Type& x) const {
  return {grid_ ? Element::u8 : Element::f32, x.rows, x.columns, std::nullopt, grid_};
}

Type ExcitedLinear::result_type(std::span<const Type> inputs) const {
  require(inputs.size() > 2, "needs gates");
  const Type& gates = inputs.back();
  require_floats(gates, {Symbol::none, gates.rows.size}, inputs[0].columns);
  require(inputs[0].rows.size % gates.rows.size == 0, "needs a row of gates for each image");
  std::vector<Type> types(inputs.begin(), inputs.end() - 1);
  types[0] = scaled_type(types[0]);
  return linear_.result_type(types);
}

std::unique_ptr<Step> ExcitedLinear::bind(Binding binding) const {
  const Buffer x = binding.inputs.front();
  const Buffer gates = binding.inputs.back();
  binding.inputs.pop_back();
  binding.inputs.front() = {scaled_type(x.type)};
  const auto scale = [=, &kernels = *binding.kernels](Range rows, const Buffer& to) {
    const int64_t pixels = x.type.rows.size / gates.type.rows.size;
    for (int64_t row = rows.begin, count = 0; row < rows.end; row += count) {
      count = std::min(rows.end - row, pixels - row % pixels);
      kernels.combine({Operation::multiply,
                       x.operand(row),
                       {gates.row(row / pixels)},
                       false,
                       to.operand(row - rows.begin),
                       x.type.columns},
                      count);
    }
  };
  return direct_product(linear_, binding, scale);
}

}  // namespace thinbit
