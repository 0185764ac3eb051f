#include "ops/elementwise.h"

#include <algorithm>

#include "base/error.h"
#include "ops/pieces.h"

namespace thinbit {
namespace {

// Dense floats can be one long row, however narrow theirs are.
bool is_flat(const Buffer& buffer) { return buffer.type.is_plain_f32() && buffer.is_dense(); }

Operand from_element(const Buffer& buffer, int64_t first) { return {buffer.row(0) + first}; }

std::unique_ptr<Step> combine_step(Operation operation, const Binding& binding,
                                   const View& second_rows) {
  const Buffer& a = binding.inputs.front();
  const Buffer& b = binding.inputs.back();
  const Buffer& result = binding.result;
  const Type& type = result.type;
  const Kernels& kernels = *binding.kernels;
  const bool is_scalar = operation != Operation::first && b.type.count() == 1;
  if (is_flat(a) && is_flat(b) && is_flat(result) &&
      (is_scalar ||
       (b.type.columns == type.columns && second_rows.is_dense() && second_rows.offset == 0))) {
    const auto run = [=, &kernels](Range range, std::byte*) {
      kernels.combine(
          {operation, from_element(a, range.begin), from_element(b, is_scalar ? 0 : range.begin),
           is_scalar, from_element(result, range.begin), range.end - range.begin},
          1);
    };
    return step_of({type.count(), 1, run}, binding.threads);
  }
  View rows = second_rows.collapsed();
  if (rows.rank() == 0) rows = rows.expanded({1});
  const auto run = [=, &kernels](Range range, std::byte*) {
    for (int64_t row = range.begin, count = 0; row < range.end; row += count) {
      count = std::min(range.end - row, rows.shape.back() - row % rows.shape.back());
      Operand second = b.operand(rows.offset_of(row));
      second.stride *= rows.strides.back();
      kernels.combine({operation, a.operand(row), second, b.type.columns < a.type.columns,
                       result.operand(row), a.type.columns},
                      count);
    }
  };
  return step_of({type.rows.size, type.columns, run}, binding.threads);
}

std::unique_ptr<Step> convert_step(const Binding& binding) {
  return combine_step(Operation::first, binding, View::dense({binding.result.type.rows.size}));
}

}  // namespace

std::string Binary::name() const {
  constexpr std::array<const char*, operation_count> names = {"First", "Add", "Sub", "Mul",
                                                              "Div",   "Max", "Min"};
  return names[static_cast<size_t>(operation)];
}

Type Binary::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  const Type first = inputs[0].as_floats();
  const Type& second = inputs[1];
  require_floats(first, first.rows, first.columns);
  const bool is_constant = first.rows.symbol == Symbol::none;
  require_floats(second.as_floats(), rows || second.rows == Dim{} ? second.rows : first.rows,
                 is_constant && second.columns == 1 ? 1 : first.columns);
  return first;
}

View Binary::rows_for(const Type& first, const Type& second) const {
  return rows ? *rows : View::dense({second.rows.size}).expanded({first.rows.size});
}

void Binary::apply(const RowCall& call) const noexcept {
  const auto kernel = operation == Operation::add ? call.kernels.add : call.kernels.multiply;
  kernel(call.first, call.others[0].row(call.row), call.result, call.width);
}

std::unique_ptr<Step> Binary::bind(Binding binding) const {
  if (!chains(binding.result.type)) {
    return combine_step(operation, binding,
                        rows_for(binding.inputs[0].type, binding.inputs[1].type));
  }
  require(operation == Operation::add || operation == Operation::multiply,
          "{} needs a constant number of rows", name());
  return RowOp::bind(std::move(binding));
}

std::string activation_name(Activation kind) {
  constexpr std::array<const char*, activation_count> names = {
      "",        "Silu",        "Gelu",      "SquaredRelu", "Relu",      "Relu6",    "ErfGelu",
      "Sigmoid", "HardSigmoid", "HardSwish", "Mish",        "RoughSilu", "RoughGelu"};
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

std::unique_ptr<Step> Activate::bind(Binding binding) const {
  const Buffer x = binding.inputs[0];
  const Buffer result = binding.result;
  const Kernels& kernels = *binding.kernels;
  if (chains(result.type)) return RowOp::bind(std::move(binding));
  if (is_flat(x) && is_flat(result)) {
    const auto run = [=, this, &kernels](Range range, std::byte*) {
      kernels.activate(kind, x.row(0) + range.begin, result.row(0) + range.begin,
                       range.end - range.begin);
    };
    return step_of({x.type.count(), 1, run}, binding.threads);
  }
  const auto run = [=, this, &kernels](Range rows, std::byte*) {
    kernels.reduce(
        {x.row(rows.begin), x.float_stride()},
        {.activation = kind, .output = result.operand(rows.begin), .columns = x.type.columns},
        rows.end - rows.begin);
  };
  return step_of({x.type.rows.size, x.type.columns, run}, binding.threads);
}

Type Dequantize::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  require(inputs[0].grid != nullptr, "needs bytes");
  return inputs[0].as_floats();
}

std::unique_ptr<Step> Dequantize::bind(Binding binding) const { return convert_step(binding); }

Type Quantize::result_type(std::span<const Type> inputs) const {
  if (!op) require_inputs(inputs, 1);
  const Type floats = op ? op->result_type(inputs) : inputs[0];
  require_floats(floats, {Symbol::none, floats.rows.size}, grid->channels());
  return {Element::u8, floats.rows, floats.columns, std::nullopt, grid};
}

std::unique_ptr<Step> Quantize::bind(Binding binding) const {
  return op ? op->bind(std::move(binding)) : convert_step(binding);
}

}  // namespace thinbit
