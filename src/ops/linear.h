// Products with constant weights.
#pragma once

#include "ops/epilogue.h"
#include "ops/product.h"
#include "ops/row_op.h"

namespace thinbit {

using Schedules = std::array<Schedule, phase_count>;

// What the weights of a Linear on bytes have. They multiply each byte less its zero point, so they
// hold the grid's scales too. The codes past the last input have the level 0.
inline constexpr WeightFormat grid_format{
    .encoding = Encoding::int8, .group = min_group, .scales = Scales::channel, .is_signed = true};

// Its weights are [channels, inputs]. With a window it is a convolution, whose inputs are the
// pixels under the taps, one after the other. Where the rows are tokens, it runs only on a packed
// x.
class Linear final : public WeightedOp {
 public:
  explicit Linear(const Epilogue& fused = {}, const std::optional<Window>& over = std::nullopt,
                  const Schedules& by_phase = {})
      : WeightedOp(fused), window(over), schedules(by_phase) {}
  std::string name() const override { return window ? "Conv" : "Linear"; }
  std::shared_ptr<const WeightedOp> with(const Epilogue& other) const override {
    return std::make_shared<Linear>(other, window, schedules);
  }
  Type result_type(std::span<const Type> inputs) const override;
  std::unique_ptr<Step> bind(Binding binding) const override;
  bool follows_rows_of(size_t /*input*/) const override { return true; }

  const std::optional<Window> window;
  const Schedules schedules;
};

// Puts rows into the form that the weights of their phase multiply with.
class Pack final : public RowOp {
 public:
  Pack(const Packing& packing, int64_t columns)
      : layouts_{{{packing[prompt_phase], columns}, {packing[generated_phase], columns}}} {}
  std::string name() const override { return "Pack"; }
  Type result_type(std::span<const Type> inputs) const override;
  bool keeps_type() const override { return false; }
  void apply(const RowCall& call) const noexcept override;

 private:
  std::array<PanelLayout, phase_count> layouts_;
};

}  // namespace thinbit
