#include "ops/product.h"

#include <algorithm>

#include "base/sizes.h"

namespace thinbit {
namespace {

constexpr int64_t partial_unit = 4 * two_level_span;
constexpr int64_t max_partials = 16;
// More rows are enough to share out by themselves.
constexpr int64_t max_shared_rows = 12;
constexpr int64_t max_partial_rows = 90;

}  // namespace

ProductShape shape_of(const Type& matrix, Phase phase) {
  return {matrix.packing.value_or(Packing{})[phase], matrix.rows.size, matrix.columns};
}

Finish from_row(Finish finish, int64_t row) noexcept {
  for (Operand* operand : {&finish.residual, &finish.output}) {
    if (operand->data == nullptr) continue;
    operand->data = static_cast<std::byte*>(operand->data) +
                    row * operand->stride * (operand->scales == nullptr ? 4 : 1);
  }
  return finish;
}

Cost product_cost(const PanelLayout& layout, int64_t rows, int64_t channels) {
  Cost cost;
  if (rows > 0)
    cost.bytes = static_cast<double>(divide_up(channels, panel_channels) * layout.panel_bytes);
  cost.macs[layout.format.arithmetic()] = static_cast<double>(rows * channels * layout.inputs);
  return cost;
}

Product::Product(const Matmul& matmul, int64_t channels, const Schedule& schedule,
                 const Kernels& kernels, int threads)
    : matmul_(matmul),
      channels_(channels),
      schedule_(schedule),
      kernels_(kernels),
      threads_(threads) {
  const PanelLayout& layout = matmul.layout;
  matmul_.depth = {0, layout.padded_inputs};
  matmul_.lookup_rows = schedule.lookup_rows;
  if (!has_partials(channels, layout.inputs)) return;
  partial_inputs_ = round_up(divide_up(layout.inputs, max_partials), partial_unit);
  partials_ = divide_up(layout.inputs, partial_inputs_);
  shared_sums_.resize(max_shared_rows * partials_ * channels);
}

int64_t Product::scratch_bytes() const {
  return matmul_scratch_bytes(matmul_.layout) +
         max_partial_rows * partials_ * channels_ * int64_t{sizeof(float)};
}

int Product::plan(Range rows) noexcept {
  rows_ = rows;
  const int64_t count = rows.end - rows.begin;
  if (count == 0) return 0;
  const PanelLayout& layout = matmul_.layout;
  const int64_t unit = layout.format.has_planes() ? layout.piece_channels : kernels_.strip_channels;
  const int64_t tiles = divide_up(count, kernels_.tile_rows);
  const int64_t unit_bytes = unit / panel_channels * layout.panel_bytes;
  task_channels_ =
      unit * divide_up(schedule_.task_bytes * std::max<int64_t>(partials_, 1), unit_bytes * tiles);
  channel_tasks_ = divide_up(channels_, task_channels_);
  is_shared_ =
      partials_ > 0 && schedule_.shares_partials && threads_ > 1 && count <= max_shared_rows;
  if (is_shared_) {
    tasks_left_ = channel_tasks_ * partials_;
    return static_cast<int>(channel_tasks_ * partials_);
  }
  if (partials_ > 0) {
    task_rows_ = std::min(divide_up(tiles, threads_) * kernels_.tile_rows, max_partial_rows);
    channel_tasks_ = 1;
  } else {
    // A thread's share is the rows that it had in the steps before, which are in its own cache.
    const int64_t parts = std::clamp<int64_t>(tiles / schedule_.part_tiles, 1, threads_);
    task_rows_ = divide_up(tiles, parts) * kernels_.tile_rows;
  }
  return static_cast<int>(channel_tasks_ * divide_up(count, task_rows_));
}

void Product::run(int task, std::byte* scratch) const noexcept {
  const int64_t channel = task % channel_tasks_ * task_channels_;
  const Range channels{channel, std::min(channels_, channel + task_channels_)};
  const int64_t part = task / channel_tasks_;
  if (is_shared_) {
    run_partial(part, rows_, channels, shared_sums_.data(), scratch);
    if (--tasks_left_ == 0) merge(shared_sums_.data(), rows_);
    return;
  }
  const int64_t row = rows_.begin + part * task_rows_;
  const Range rows{row, std::min(rows_.end, row + task_rows_)};
  if (partials_ == 0) return kernels_.matmul(matmul_, rows, channels, scratch);
  auto* const sums = reinterpret_cast<float*>(scratch + matmul_scratch_bytes(matmul_.layout));
  for (int64_t index = 0; index < partials_; ++index) {
    run_partial(index, rows, {0, channels_}, sums, scratch);
  }
  merge(sums, rows);
}

void Product::run_partial(int64_t index, Range rows, Range channels, float* sums,
                          std::byte* scratch) const noexcept {
  const int64_t count = rows.end - rows.begin;
  Matmul part = matmul_;
  part.inputs += rows.begin * part.input_stride;
  part.depth = {index * partial_inputs_, std::min((index + 1) * partial_inputs_, part.depth.end)};
  part.finish = {.output = {sums + index * count * channels_, channels_}, .columns = channels_};
  kernels_.matmul(part, {0, count}, channels, scratch);
}

void Product::merge(const float* sums, Range rows) const noexcept {
  const int64_t count = rows.end - rows.begin;
  kernels_.reduce({sums, channels_, partials_, count * channels_},
                  from_row(matmul_.finish, rows.begin), count);
}

}  // namespace thinbit
