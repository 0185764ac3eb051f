// Rotary position embedding.
#pragma once

#include "ops/row_op.h"

namespace thinbit {

// (positions) -> for each row, the cosines of position x frequency, then the sines, times `gain`.
class RopeTable final : public RowOp {
 public:
  RopeTable(std::vector<float> pair_frequencies, float table_gain)
      : frequencies(std::move(pair_frequencies)), gain(table_gain) {}
  std::string name() const override { return "RopeTable"; }
  Type result_type(std::span<const Type> inputs) const override;
  bool keeps_type() const override { return false; }
  void apply(const RowCall& call) const noexcept override;

  const std::vector<float> frequencies;
  const float gain;
};

// (x, table). In each head, which is as wide as the table, column i turns with column i + half.
class Rope final : public RowOp {
 public:
  std::string name() const override { return "Rope"; }
  Type result_type(std::span<const Type> inputs) const override;
  void apply(const RowCall& call) const noexcept override;
};

}  // namespace thinbit
