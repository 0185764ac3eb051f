#include "ops/direct_product.h"

#include <algorithm>
#include <cstring>

#include "base/sizes.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

// A task's inputs stay in L2 while each strip of weights passes them, and if these are few, in L1.
constexpr int64_t small_weight_bytes = 64 << 10;
constexpr int64_t near_input_bytes = 24 << 10;
constexpr int64_t far_input_bytes = 256 << 10;
// About two microseconds of products.
constexpr int64_t macs_per_task = 1 << 19;

class DirectStep final : public Step {
 public:
  DirectStep(const Linear& linear, const Binding& binding, RowMaker make_rows)
      : kernels_(*binding.kernels),
        make_rows_(std::move(make_rows)),
        input_type_(binding.inputs[0].type),
        rows_(binding.result.type.rows.size),
        channels_(binding.inputs[1].type.rows.size) {
    const Buffer& x = binding.inputs[0];
    const Buffer& weights = binding.inputs[1];
    const PanelLayout layout(shape_of(weights.type, prompt_phase).format, weights.type.columns);
    matmul_ = {.layout = layout,
               .weights = weights.panels[prompt_phase],
               .inputs = x.data,
               .input_stride = x.stride,
               .depth = {0, layout.padded_inputs},
               .finish = linear.finish_of(binding),
               .lookup_rows = linear.schedules[prompt_phase].lookup_rows};
    padding_.resize(x.type.row_bytes());
    if (x.type.grid) prepare_grid(*x.type.grid);

    const bool packs = !x.type.grid && layout.format.encoding != Encoding::f32;
    // Bytes past a row have weights of zero, and may be read unless a task is writing them.
    const bool is_whole =
        layout.inputs == layout.padded_inputs || packs || (x.type.grid && x.is_dense());
    patches_ = {linear.window.value_or(Window{.y = {}, .x = {.size = rows_, .outputs = rows_}}),
                x.data, x.stride, x.type.row_bytes(), padding_.data()};
    if (linear.window || !is_whole || make_rows_)
      patch_stride_ = odd_lines(layout.padded_inputs * x.type.element_bytes());
    if (packs) packed_stride_ = odd_lines(layout.packed_row_bytes);
    divide(binding);
  }

  int64_t scratch_bytes() const override {
    return matmul_scratch_bytes(matmul_.layout) + task_rows_ * (patch_stride_ + packed_stride_);
  }

  int plan(const Batch& /*batch*/) noexcept override {
    return static_cast<int>(row_tasks_ * channel_tasks_);
  }

  void run(const Batch& /*batch*/, int task, std::byte* scratch) const noexcept override {
    const auto part = [](int64_t index, int64_t parts, int64_t total, int64_t unit) {
      const int64_t units = divide_up(total, unit);
      return Range{units * index / parts * unit,
                   std::min(units * (index + 1) / parts * unit, total)};
    };
    const Range rows = part(task % row_tasks_, row_tasks_, rows_, kernels_.tile_rows);
    const int64_t count = rows.end - rows.begin;
    Matmul matmul = matmul_;
    matmul.finish = from_row(matmul.finish, rows.begin);
    matmul.inputs += patch_stride_ > 0 ? 0 : rows.begin * matmul.input_stride;
    std::byte* next = scratch + matmul_scratch_bytes(matmul.layout);
    if (patch_stride_ > 0) {
      const int64_t used = patches_.window.taps() * patches_.pixel_bytes;
      for (int64_t row = 0; matmul.byte_inputs == ByteInputs::none && used % 16 != 0 && row < count;
           ++row) {
        std::memset(next + row * patch_stride_ + used / 16 * 16, 0, 16);
      }
      make_rows_ ? make_rows_(rows, {input_type_, next, patch_stride_})
                 : kernels_.gather(patches_, rows, next, patch_stride_);
      matmul.inputs = std::exchange(next, next + count * patch_stride_);
      matmul.input_stride = patch_stride_;
    }
    if (packed_stride_ > 0) {
      for (int64_t row = 0; row < count; ++row) {
        kernels_.pack(matmul.layout,
                      reinterpret_cast<const float*>(matmul.inputs + row * matmul.input_stride),
                      next + row * packed_stride_);
      }
      matmul.inputs = next;
      matmul.input_stride = packed_stride_;
    }
    kernels_.matmul(matmul, {0, count},
                    part(task / row_tasks_, channel_tasks_, channels_, channel_unit_), scratch);
  }

  Cost cost(const Batch& /*batch*/) const override {
    return product_cost(matmul_.layout, rows_, channels_);
  }

 private:
  // The bias cancels the zero points, whose sums the kernel itself finds.
  void prepare_grid(const Grid& grid) {
    const PanelLayout& layout = matmul_.layout;
    std::ranges::transform(grid.zeros, padding_.begin(),
                           [](float zero) { return std::byte(static_cast<uint8_t>(zero)); });
    std::vector<std::byte> zeros(layout.padded_inputs);
    for (int64_t i = 0; i < layout.inputs; ++i) zeros[i] = padding_[i % grid.channels()];
    scales_.resize(round_up(channels_, panel_channels));
    for (int64_t first = 0; first < channels_; first += panel_channels) {
      std::memcpy(&scales_[first], matmul_.weights + first / panel_channels * layout.panel_bytes,
                  chunk_bytes);
    }
    std::vector<int32_t> sums(channels_);
    matmul_.byte_inputs = has_bounded_blocks(layout, matmul_.weights, channels_)
                              ? ByteInputs::bounded_weights
                              : ByteInputs::any_weights;
    Matmul raw = matmul_;
    raw.inputs = zeros.data();
    raw.finish = {.output = {sums.data()}, .columns = channels_};
    kernels_.matmul(raw, {0, 1}, {0, channels_}, nullptr);
    matmul_.finish.scales = scales_.data();
    for (int64_t i = 0; i < channels_; ++i) {
      const double bias = matmul_.finish.bias == nullptr ? 0 : matmul_.finish.bias[i];
      bias_.push_back(static_cast<float>(bias - sums[i] * double{scales_[i]}));
    }
    matmul_.finish.bias = bias_.data();
  }

  // Threads share out whichever is larger, the activations or the weights.
  void divide(const Binding& binding) {
    const PanelLayout& layout = matmul_.layout;
    const int64_t weight_bytes = layout.matrix_bytes(channels_);
    const int64_t row_bytes =
        std::max(packed_stride_, layout.inputs * binding.inputs[0].type.element_bytes());
    const int64_t tiles = divide_up(rows_, kernels_.tile_rows);
    channel_unit_ = input_type_.grid ? 2 * panel_channels : layout.piece_channels;
    const int64_t strips = divide_up(channels_, channel_unit_);
    const int64_t work = std::max(rows_ * channels_ * (row_bytes + 64), 16 * weight_bytes);
    const int64_t threads = std::clamp<int64_t>(work / macs_per_task, 1, binding.threads);
    const int64_t activation_bytes = rows_ * (row_bytes + binding.result.type.row_bytes());
    const bool by_channels =
        (weight_bytes > activation_bytes && !make_rows_) || tiles < 4 * threads;
    channel_tasks_ = by_channels ? std::min(strips, threads) : 1;
    const int64_t input_bytes =
        weight_bytes <= small_weight_bytes ? near_input_bytes : far_input_bytes;
    const int64_t most_tiles = std::max<int64_t>(input_bytes / row_bytes / kernels_.tile_rows, 10);
    row_tasks_ =
        std::min(round_up(divide_up(tiles, most_tiles), divide_up(threads, channel_tasks_)), tiles);
    task_rows_ = divide_up(tiles, row_tasks_) * kernels_.tile_rows;
  }

  const Kernels& kernels_;
  RowMaker make_rows_;
  Type input_type_;
  int64_t rows_;
  int64_t channels_;
  Matmul matmul_;
  Patches patches_;
  std::vector<std::byte> padding_;
  std::vector<float> scales_;
  std::vector<float> bias_;
  // Of the rows in a task's scratch memory; 0 if it needs none.
  int64_t patch_stride_ = 0;
  int64_t packed_stride_ = 0;
  int64_t row_tasks_ = 0;
  int64_t channel_unit_ = 0;
  int64_t channel_tasks_ = 0;
  int64_t task_rows_ = 0;
};

}  // namespace

std::unique_ptr<Step> direct_product(const Linear& linear, const Binding& binding,
                                     const RowMaker& make_rows) {
  return std::make_unique<DirectStep>(linear, binding, make_rows);
}

}  // namespace thinbit
