// Ops on each element.
#pragma once

#include "ops/row_op.h"
#include "tensor/view.h"

namespace thinbit {

// On a constant number of rows, such an op takes many at once, and so is not chained.
class ElementOp : public RowOp {
 public:
  bool chains(const Type& result) const final { return result.rows.symbol != Symbol::none; }
  bool can_round() const final { return true; }
};

// Its second input is like the first, or is one constant row. On a constant number of rows, that
// may also have one column, and `rows` may say which of its rows each row takes.
class Binary final : public ElementOp {
 public:
  explicit Binary(Operation kind, std::optional<View> second_rows = std::nullopt)
      : operation(kind), rows(std::move(second_rows)) {}
  std::string name() const override;
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool takes_bytes(size_t /*input*/, const Type& type) const override { return type.columns > 1; }

  // Of an op with these inputs.
  View rows_for(const Type& first, const Type& second) const;

  const Operation operation;
  const std::optional<View> rows;
};

std::string activation_name(Activation kind);

class Activate final : public ElementOp {
 public:
  explicit Activate(Activation activation) : kind(activation) {}
  std::string name() const override { return activation_name(kind); }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;
  std::unique_ptr<Step> bind(Binding binding) const override;

  const Activation kind;
};

// From bytes on a grid to floats.
class Dequantize final : public Operator {
 public:
  std::string name() const override { return "Dequantize"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool can_round() const override { return true; }
};

// From floats to the nearest bytes on a grid. With an op that can_round(), its inputs are that
// op's, and it is that op and the rounding in one step.
class Quantize final : public Operator {
 public:
  explicit Quantize(std::shared_ptr<const Grid> result_grid,
                    std::shared_ptr<const Operator> first = nullptr)
      : grid(std::move(result_grid)), op(std::move(first)) {}
  std::string name() const override { return op ? op->name() : "Quantize"; }
  std::string attributes() const override { return op ? op->attributes() + "+Quantize" : ""; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;

  const std::shared_ptr<const Grid> grid;
  const std::shared_ptr<const Operator> op;
};

}  // namespace thinbit
