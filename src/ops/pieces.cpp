#include "ops/pieces.h"

#include <algorithm>

namespace thinbit {
namespace {

class PiecesStep final : public Step {
 public:
  PiecesStep(Pieces pieces, int threads) : pieces_(std::move(pieces)) {
    const double work =
        static_cast<double>(pieces_.items) * static_cast<double>(pieces_.item_elements);
    // Equal shares for the threads, each in a few parts that a thread with nothing left can take.
    tasks_ = static_cast<int64_t>(std::clamp(work / elements_per_task, 1.0, 4.0 * threads));
    if (tasks_ > threads) tasks_ -= tasks_ % threads;
    tasks_ = work > 0 ? std::min(tasks_, pieces_.items) : 0;
  }

  int64_t scratch_bytes() const override { return pieces_.scratch_bytes; }
  int plan(const Batch& /*batch*/) noexcept override { return static_cast<int>(tasks_); }
  void run(const Batch& /*batch*/, int task, std::byte* scratch) const noexcept override {
    pieces_.run({pieces_.items * task / tasks_, pieces_.items * (task + 1) / tasks_}, scratch);
  }
  Cost cost(const Batch& /*batch*/) const override { return pieces_.cost; }

 private:
  Pieces pieces_;
  int64_t tasks_;
};

}  // namespace

std::unique_ptr<Step> step_of(Pieces pieces, int threads) {
  return std::make_unique<PiecesStep>(std::move(pieces), threads);
}

}  // namespace thinbit
