// Ops that only move the elements of matrices with a constant number of rows, whatever their type.
#pragma once

#include "ops/step.h"
#include "tensor/view.h"

namespace thinbit {

// The same elements in rows of another length, without a copy.
class Reshape final : public Operator {
 public:
  explicit Reshape(int64_t row_length) : columns(row_length) {}
  std::string name() const override { return "Reshape"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::optional<int64_t> view_offset() const override { return 0; }
  bool needs_dense(size_t /*input*/, const Type& /*type*/) const override { return true; }

  const int64_t columns;
};

// The elements that a view finds, in its row-major order.
class Copy final : public Operator {
 public:
  Copy(const View& source, int64_t row_length) : view(source.collapsed()), columns(row_length) {}
  std::string name() const override { return "Copy"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool needs_dense(size_t /*input*/, const Type& /*type*/) const override { return true; }
  bool writes_dense() const override { return true; }

  const View view;
  const int64_t columns;
};

// Its inputs side by side. Where it can, the memory plan has them computed in their places.
class Concat final : public Operator {
 public:
  std::string name() const override { return "Concat"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
};

// (table, indexes). Each run of `choices` rows gives a row for each index. A negative one counts
// from the end. The table may be a packed matrix, whose channels are the rows.
class Gather final : public Operator {
 public:
  explicit Gather(int64_t choice_count, std::string table_label = "")
      : choices(choice_count), table(std::move(table_label)) {}
  std::string name() const override { return "Gather"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool needs_dense(size_t input, const Type& /*type*/) const override { return input == 1; }

  const int64_t choices;
  const std::string table;  // Names a constant table of embeddings, which a plan may round.
};

}  // namespace thinbit
