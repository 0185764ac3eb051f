#include "ops/batched.h"

#include <algorithm>
#include <cstring>

#include "base/sizes.h"
#include "ops/float_product.h"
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
  FloatMatrix part(int64_t matrix, Range down) const {
    return {row(matrix, down.begin), down.end - down.begin, columns, stride, step};
  }

  float* data;
  View starts;
  int64_t rows;
  int64_t columns;
  int64_t stride;
  int64_t step;
};

// An item is a row of one matrix. Calls take(matrix, rows) for each matrix that the items meet.
template <class Take>
void each_matrix(Range items, int64_t rows, Take take) {
  for (int64_t matrix = items.begin / rows; matrix * rows < items.end; ++matrix) {
    take(matrix, Range{std::max<int64_t>(items.begin - matrix * rows, 0),
                       std::min(rows, items.end - matrix * rows)});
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
  const Matrices a(views[0], binding.inputs[0]);
  const Matrices b(views[1], binding.inputs[1]);
  const Matrices c(result, binding.result);
  const auto run = [=, &kernels = *binding.kernels](Range items, std::byte* scratch) {
    each_matrix(items, a.rows, [&](int64_t matrix, Range rows) {
      FloatProduct(kernels, b.part(matrix, {0, b.rows}), scratch)
          .multiply(a.part(matrix, rows), c.part(matrix, rows), false);
    });
  };
  const int64_t rows = c.starts.count() * c.rows;
  Cost cost;
  cost.macs[f32_arithmetic] = static_cast<double>(result.count()) * static_cast<double>(a.columns);
  return step_of({rows, divide_up(b.rows * b.columns, 16), run,
                  FloatProduct::scratch_bytes(b.rows, b.columns), cost},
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
    each_matrix(items, queries.rows, [&](int64_t matrix, Range rows) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t first = i * block_tokens;
        kernels.pack_cache(attend.cache, {keys.row(matrix, first), keys.stride},
                           {values.row(matrix, first), values.stride},
                           std::min(block_tokens, keys.rows - first), blocks[i]);
      }
      attend.queries = queries.row(matrix, 0);
      attend.output = output.row(matrix, 0);
      if (mask) attend.mask = mask->row(matrix, 0);
      for (int64_t row = rows.begin; row < rows.end; row += max_attend_rows)
        kernels.attend(attend, {row, std::min(rows.end, row + max_attend_rows)}, scratch);
    });
  };
  Cost cost;
  cost.macs[shared.cache.keys.format.arithmetic()] =
      2 * static_cast<double>(result.count()) * static_cast<double>(keys.rows);
  return step_of({output.starts.count() * output.rows, divide_up(keys.rows * keys.columns, 8), run,
                  table + count * int64_t{sizeof(std::byte*)}, cost},
                 binding.threads);
}

}  // namespace thinbit
