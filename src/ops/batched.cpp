#include "ops/batched.h"

#include <algorithm>
#include <cstring>

#include "base/sizes.h"
#include "ops/pieces.h"

namespace thinbit {
namespace {

// The matrices that a view finds in a buffer.
struct Matrices {
  Matrices(const View& dense, const Buffer& buffer) : data(buffer.row(0)) {
    const View view =
        buffer.is_dense() ? dense : dense.spread(buffer.type.columns, buffer.float_stride());
    const int64_t leading = view.rank() - 2;
    starts = view.part(0, leading);
    rows = view.shape[leading];
    columns = view.shape.back();
    stride = view.strides[leading];
    step = view.strides.back();
  }

  float* row(int64_t matrix, int64_t index) const {
    return data + starts.offset_of(matrix) + index * stride;
  }

  float* data;
  View starts;
  int64_t rows;
  int64_t columns;
  int64_t stride;
  int64_t step;
};

// An item is a row of one matrix. Calls prepare(matrix) for each that it meets, and then
// take(matrix, rows) for at most `most` rows at a time.
template <class Prepare, class Take>
void each_block(Range items, int64_t rows, int64_t most, Prepare prepare, Take take) {
  for (int64_t matrix = items.begin / rows; matrix * rows < items.end; ++matrix) {
    prepare(matrix);
    const int64_t end = std::min(rows, items.end - matrix * rows);
    for (int64_t row = std::max<int64_t>(items.begin - matrix * rows, 0); row < end; row += most) {
      take(matrix, Range{row, std::min(end, row + most)});
    }
  }
}

void pack_panels(const Matrices& b, int64_t matrix, const PanelLayout& layout, float* panels) {
  std::memset(panels, 0, layout.matrix_bytes(b.columns));
  const float* const from = b.row(matrix, 0);
  for (int64_t first = 0; first < b.columns;
       first += panel_channels, panels += layout.panel_bytes / 4) {
    const int64_t count = std::min(panel_channels, b.columns - first);
    for (int64_t k = 0; k < b.rows; ++k) {
      for (int64_t i = 0; i < count; ++i)
        panels[k * panel_channels + i] = from[k * b.stride + (first + i) * b.step];
    }
  }
}

}  // namespace

Type BatchedOp::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, views.size());
  for (const Type& type : inputs)
    require_floats(type, {Symbol::none, type.rows.size}, type.columns);
  return {Element::f32, {Symbol::none, result.count() / columns}, columns};
}

std::unique_ptr<Step> BatchMatmul::bind(Binding binding) const {
  constexpr int64_t block_rows = 60;
  const Matrices a(views[0], binding.inputs[0]);
  const Matrices b(views[1], binding.inputs[1]);
  const Matrices c(result, binding.result);
  const PanelLayout layout({Encoding::f32}, a.columns);
  const int64_t weight_bytes = layout.matrix_bytes(b.columns);
  const auto run = [=, &kernels = *binding.kernels](Range items, std::byte* scratch) {
    const auto prepare = [&](int64_t matrix) {
      pack_panels(b, matrix, layout, reinterpret_cast<float*>(scratch));
    };
    each_block(items, a.rows, block_rows, prepare, [&](int64_t matrix, Range rows) {
      auto* inputs = reinterpret_cast<float*>(scratch + weight_bytes);
      for (int64_t row = rows.begin; row < rows.end; ++row, inputs += layout.padded_inputs) {
        const float* const from = a.row(matrix, row);
        for (int64_t k = 0; k < a.columns; ++k) inputs[k] = from[k * a.step];
        std::fill(inputs + a.columns, inputs + layout.padded_inputs, 0);
      }
      kernels.matmul({layout,
                      scratch,
                      scratch + weight_bytes,
                      layout.packed_row_bytes,
                      {0, layout.padded_inputs},
                      {.output = {c.row(matrix, rows.begin), c.stride}, .columns = c.columns}},
                     {0, rows.end - rows.begin}, {0, c.columns}, nullptr);
    });
  };
  const int64_t rows = c.starts.count() * c.rows;
  Cost cost;
  cost.macs[f32_arithmetic] = static_cast<double>(result.count()) * static_cast<double>(a.columns);
  return step_of({rows, divide_up(b.rows * b.columns, 16), run,
                  weight_bytes + block_rows * layout.packed_row_bytes, cost},
                 binding.threads);
}

std::unique_ptr<Step> BatchAttention::bind(Binding binding) const {
  const Matrices queries(views[0], binding.inputs[0]);
  const Matrices keys(views[1], binding.inputs[1]);
  const Matrices values(views[2], binding.inputs[2]);
  const Matrices output(result, binding.result);
  const auto mask =
      views.size() > 3 ? std::optional(Matrices(views[3], binding.inputs[3])) : std::nullopt;
  const Attend shared{.cache = CacheLayout(encoding, keys.columns),
                      .length = keys.rows,
                      .scale = scale,
                      .mask_stride = mask ? mask->stride : 0,
                      .query_stride = queries.stride,
                      .output_stride = output.stride};
  // The scratch memory has the kernel's own, the head's blocks, and their table.
  const int64_t count = divide_up(keys.rows, block_tokens);
  const int64_t head_bytes = shared.cache.head_bytes;
  const int64_t first_block = attend_scratch_bytes(shared.cache);
  const int64_t table = first_block + count * head_bytes;
  const auto run = [=, &kernels = *binding.kernels](Range items, std::byte* scratch) {
    Attend attend = shared;
    auto* const blocks = reinterpret_cast<std::byte**>(scratch + table);
    for (int64_t i = 0; i < count; ++i) blocks[i] = scratch + first_block + i * head_bytes;
    std::memset(blocks[0], 0, count * head_bytes);
    attend.blocks = blocks;
    const auto prepare = [&](int64_t matrix) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t first = i * block_tokens;
        kernels.pack_cache(attend.cache, {keys.row(matrix, first), keys.stride},
                           {values.row(matrix, first), values.stride},
                           std::min(block_tokens, keys.rows - first), blocks[i]);
      }
      attend.queries = queries.row(matrix, 0);
      attend.output = output.row(matrix, 0);
      if (mask) attend.mask = mask->row(matrix, 0);
    };
    each_block(items, queries.rows, max_attend_rows, prepare,
               [&](int64_t, Range rows) { kernels.attend(attend, rows, scratch); });
  };
  Cost cost;
  cost.macs[shared.cache.keys.format.arithmetic()] =
      2 * static_cast<double>(result.count()) * static_cast<double>(keys.rows);
  return step_of({output.starts.count() * output.rows, divide_up(keys.rows * keys.columns, 8), run,
                  table + count * int64_t{sizeof(std::byte*)}, cost},
                 binding.threads);
}

}  // namespace thinbit
