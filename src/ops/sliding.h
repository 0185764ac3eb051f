// Ops that slide a window over each channel by itself.
#pragma once

#include "ops/epilogue.h"

namespace thinbit {

// Its weights are floats, with a row for each tap. An average pool is one too.
class Depthwise final : public WeightedOp {
 public:
  Depthwise(std::string layer_label, const Window& over, const Epilogue& fused = {})
      : WeightedOp(fused), label(std::move(layer_label)), window(over) {}
  std::string name() const override { return "Depthwise"; }
  std::shared_ptr<const WeightedOp> with(const Epilogue& other) const override {
    return std::make_shared<Depthwise>(label, window, other);
  }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool takes_bytes(size_t input, const Type& type) const override {
    return input == 0 || WeightedOp::takes_bytes(input, type);
  }

  const std::string label;
  const Window window;
};

class MaxPool final : public Operator {
 public:
  explicit MaxPool(const Window& over) : window(over) {}
  std::string name() const override { return "MaxPool"; }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool takes_bytes(size_t /*input*/, const Type& /*type*/) const override { return true; }
  bool can_round() const override { return true; }

  const Window window;
};

}  // namespace thinbit
