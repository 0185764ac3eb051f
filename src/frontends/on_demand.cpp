#include "frontends/on_demand.h"

#include <memory>
#include <mutex>
#include <utility>

namespace thinbit {
namespace {

class OnDemand {
 public:
  OnDemand(int64_t rows, std::function<RowReader()> load) : rows_(rows), load_(std::move(load)) {}

  std::shared_ptr<const RowReader> reader_for_one_row() {
    const std::lock_guard lock(mutex_);
    if (!reader_) reader_ = std::make_shared<const RowReader>(load_());
    return ++reads_ % rows_ == 0 ? std::exchange(reader_, nullptr) : reader_;
  }

 private:
  const int64_t rows_;
  const std::function<RowReader()> load_;
  std::mutex mutex_;
  std::shared_ptr<const RowReader> reader_;
  int64_t reads_ = 0;
};

}  // namespace

RowReader on_demand(int64_t rows, std::function<RowReader()> load) {
  return [shared = std::make_shared<OnDemand>(rows, std::move(load))](
             int64_t index, WeightRow& row) { (*shared->reader_for_one_row())(index, row); };
}

}  // namespace thinbit
