#include "ops/indexing.h"

#include <cstring>

#include "base/error.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

class SelectStep final : public Step {
 public:
  explicit SelectStep(const Binding& binding) : from_(binding.inputs[0]), to_(binding.result) {}

  int plan(const Batch& batch) noexcept override { return batch.rows(to_.type.rows) > 0 ? 1 : 0; }

  void run(const Batch& batch, int /*task*/, std::byte* /*scratch*/) const noexcept override {
    for (size_t i = 0; i < batch.outputs.size(); ++i) {
      const Segment& wanted = batch.outputs[i];
      const int64_t first = batch.tokens[i].first_row + batch.tokens[i].rows - wanted.rows;
      for (int64_t row = 0; row < wanted.rows; ++row) {
        std::memcpy(to_.row(wanted.first_row + row), from_.row(first + row), to_.type.columns * 4);
      }
    }
  }

 private:
  Buffer from_;
  Buffer to_;
};

}  // namespace

Type Embedding::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  require(inputs[0].element == Element::i32 && inputs[0].columns == 1 && inputs[1].is_matrix(),
          "needs an id a row, and a weight matrix");
  return {Element::f32, inputs[0].rows, inputs[1].columns};
}

void Embedding::apply(const RowCall& call) const noexcept {
  int32_t id = 0;
  std::memcpy(&id, call.first, sizeof id);
  const Buffer& table = call.others[0];
  load_channel(PanelLayout((*table.type.packing)[call.phase], table.type.columns),
               table.panels[call.phase], id, call.result);
}

Type Permute::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  require_floats(inputs[0], inputs[0].rows, inputs[0].columns);
  require_floats(inputs[1], {}, inputs[0].columns);
  return inputs[0];
}

void Permute::apply(const RowCall& call) const noexcept {
  const float* const order = call.others[0].row(0);
  const auto width = static_cast<float>(call.width);
  for (int64_t i = 0; i < call.width; ++i) {
    call.result[i] =
        order[i] >= 0 && order[i] < width ? call.first[static_cast<int64_t>(order[i])] : 0;
  }
}

Type Slice::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  require(inputs[0].is_plain_f32() && first >= 0 && count > 0 && first + count <= inputs[0].columns,
          "has no columns {} to {}", first, first + count);
  return {Element::f32, inputs[0].rows, count};
}

Type SelectOutputs::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  require(inputs[0].rows.symbol == Symbol::tokens && !inputs[0].packing, "needs a row a token");
  return {inputs[0].element, {Symbol::outputs}, inputs[0].columns};
}

std::unique_ptr<Step> SelectOutputs::bind(Binding binding) const {
  return std::make_unique<SelectStep>(binding);
}

}  // namespace thinbit
