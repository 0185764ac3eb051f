#include "ops/rope.h"

#include <cmath>
#include <cstring>

#include "base/error.h"

namespace thinbit {

Type RopeTable::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  require(inputs[0].element == Element::i32 && inputs[0].columns == 1, "needs a position a row");
  require(!frequencies.empty(), "needs a frequency");
  return {Element::f32, inputs[0].rows, 2 * std::ssize(frequencies)};
}

void RopeTable::apply(const RowCall& call) const noexcept {
  int32_t position = 0;
  std::memcpy(&position, call.first, sizeof position);
  for (size_t i = 0; i < frequencies.size(); ++i) {
    // Rounded to f32, as it was when the model was trained.
    const float angle = static_cast<float>(position) * frequencies[i];
    call.result[i] = std::cos(angle) * gain;
    call.result[frequencies.size() + i] = std::sin(angle) * gain;
  }
}

Type Rope::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  const int64_t head = inputs[1].columns;
  require_floats(inputs[1], inputs[0].rows, head);
  require(inputs[0].is_plain_f32() && head % 2 == 0 && inputs[0].columns % head == 0,
          "the table must divide the row into heads");
  return inputs[0];
}

void Rope::apply(const RowCall& call) const noexcept {
  const Buffer& table = call.others[0];
  const int64_t head = table.type.columns;
  for (int64_t first = 0; first < call.width; first += head) {
    call.kernels.rope(call.first + first, table.row(call.row), call.result + first, head / 2);
  }
}

}  // namespace thinbit
