#include "ops/row_op.h"

#include <algorithm>

#include "base/sizes.h"

namespace thinbit {
namespace {

class RowStep final : public Step {
 public:
  RowStep(const RowOp& op, Binding binding)
      : op_(op),
        binding_(std::move(binding)),
        width_(binding_.inputs[0].type.columns),
        rows_per_task_(
            divide_up(elements_per_task, std::max(width_, binding_.result.type.columns))) {}

  int64_t scratch_bytes() const override { return width_ * int64_t{sizeof(float)}; }

  int plan(const Batch& batch) noexcept override {
    rows_ = batch.rows(binding_.result.type.rows);
    prompt_rows_ = batch.prompt_rows(binding_.result.type.rows);
    return static_cast<int>(divide_up(rows_, rows_per_task_));
  }

  void run(const Batch& /*batch*/, int task, std::byte* scratch) const noexcept override {
    const int64_t end = std::min(rows_, (task + 1) * rows_per_task_);
    for (int64_t row = task * rows_per_task_; row < end; ++row) {
      op_.apply({*binding_.kernels, row, row < prompt_rows_ ? prompt_phase : generated_phase,
                 binding_.inputs[0].row(row), width_, std::span(binding_.inputs).subspan(1),
                 binding_.result.row(row), reinterpret_cast<float*>(scratch)});
    }
  }

 private:
  const RowOp& op_;
  Binding binding_;
  int64_t width_;
  int64_t rows_per_task_;
  int64_t rows_ = 0;
  int64_t prompt_rows_ = 0;
};

}  // namespace

std::unique_ptr<Step> RowOp::bind(Binding binding) const {
  return std::make_unique<RowStep>(*this, std::move(binding));
}

Type Chain::result_type(std::span<const Type> inputs) const {
  require(first_->keeps_type() && inputs.size() >= first_inputs_, "cannot be chained");
  std::vector<Type> rest = {first_->result_type(inputs.first(first_inputs_))};
  for (const Type& type : inputs.subspan(first_inputs_)) rest.push_back(type);
  return second_->result_type(rest);
}

void Chain::apply(const RowCall& call) const noexcept {
  RowCall part = call;
  part.others = call.others.first(first_inputs_ - 1);
  part.result = call.scratch;
  first_->apply(part);
  part.first = call.scratch;
  part.others = call.others.subspan(first_inputs_ - 1);
  part.result = call.result;
  second_->apply(part);
}

}  // namespace thinbit
