// Ops that pick rows or columns.
#pragma once

#include "ops/row_op.h"

namespace thinbit {

// (ids, table). It reads the packed table, so a tied output head is stored once. The caller checks
// that the ids are in range.
class Embedding final : public RowOp {
 public:
  std::string name() const override { return "Embedding"; }
  Type result_type(std::span<const Type> inputs) const override;
  bool keeps_type() const override { return false; }
  void apply(const RowCall& call) const noexcept override;
};

// (x, order). Column i of the result is column order[i] of x, or 0 if there is none.
class Permute final : public RowOp {
 public:
  std::string name() const override { return "Permute"; }
  Type result_type(std::span<const Type> inputs) const override;
  // It cannot work in place.
  bool keeps_type() const override { return false; }
  void apply(const RowCall& call) const noexcept override;
};

// A run of columns, without a copy.
class Slice final : public Operator {
 public:
  Slice(int64_t first_column, int64_t columns) : first(first_column), count(columns) {}
  std::string name() const override { return "Slice"; }
  std::string attributes() const override { return "from " + std::to_string(first); }
  Type result_type(std::span<const Type> inputs) const override;
  std::optional<int64_t> view_offset() const override { return first * int64_t{sizeof(float)}; }
  bool follows_rows_of(size_t /*input*/) const override { return true; }

  const int64_t first;
  const int64_t count;
};

// From a row for each token to a row for each output.
class SelectOutputs final : public Operator {
 public:
  std::string name() const override { return "SelectOutputs"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
};

}  // namespace thinbit
