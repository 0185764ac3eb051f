#include "ops/movement.h"

#include <algorithm>
#include <cstring>

#include "base/sizes.h"
#include "ops/pieces.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

Type rearranged(const Type& type, int64_t count, int64_t columns) {
  require(!type.packing && columns > 0 && count % columns == 0, "cannot have rows of {}", columns);
  require(!type.grid || type.grid->is_uniform(), "cannot move channels that have their own scales");
  return {type.element,
          {Symbol::none, count / columns},
          columns,
          std::nullopt,
          type.grid ? std::make_shared<Grid>(type.grid->part(0, columns)) : nullptr};
}

// An item is a line along the last axis. The lines of a plane take no division to find.
template <class T>
Pieces copy_lines(View view, const Buffer& from, const Buffer& to) {
  while (view.rank() < 2) view = view.expanded(broadcast(view.shape, {1, 1}));
  const int64_t length = view.shape.back();
  const int64_t step = view.strides.back();
  const View lines = view.part(0, view.rank() - 1);
  const auto copy = [=, source = from.row<const T>(0), result = to.row<T>(0)](Range range,
                                                                              std::byte*) {
    for (int64_t line = range.begin; line < range.end;) {
      const int64_t count =
          std::min(range.end - line, lines.shape.back() - line % lines.shape.back());
      const int64_t stride = lines.strides.back();
      const T* const in = source + lines.offset_of(line);
      T* const out = result + line * length;
      line += count;
      if (step == 1) {
        for (int64_t i = 0; i < count; ++i) std::copy_n(in + i * stride, length, out + i * length);
        continue;
      }
      // The colours of an image.
      if (length == 3) {
        for (int64_t i = 0, far = step; i < count; ++i) {
          const std::array pixel = {in[i * stride], in[i * stride + far], in[i * stride + 2 * far]};
          std::memcpy(out + 3 * i, &pixel, sizeof pixel);
        }
        continue;
      }
      // A few lines at a time use each line of the cache that they read.
      for (int64_t first = 0; first < count; first += 64) {
        const int64_t end = std::min(count, first + 64);
        for (int64_t j = 0, width = length; j < width; ++j) {
          const T* const column = in + j * step;
          for (int64_t i = first; i < end; ++i) out[i * width + j] = column[i * stride];
        }
      }
    }
  };
  return {lines.count(), length, copy};
}

}  // namespace

Type Reshape::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  return rearranged(inputs[0], inputs[0].count(), columns);
}

Type Copy::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  return rearranged(inputs[0], view.count(), columns);
}

std::unique_ptr<Step> Copy::bind(Binding binding) const {
  const int64_t bytes = binding.result.type.element_bytes();
  const auto lines = bytes == 1   ? copy_lines<uint8_t>
                     : bytes == 4 ? copy_lines<float>
                                  : copy_lines<int64_t>;
  return step_of(lines(view, binding.inputs[0], binding.result), binding.threads);
}

Type Concat::result_type(std::span<const Type> inputs) const {
  require(!inputs.empty(), "needs inputs");
  Type type{inputs[0].element, inputs[0].rows};
  std::vector<float> scales;
  std::vector<float> zeros;
  for (const Type& input : inputs) {
    require(input.element == type.element && input.rows == type.rows && !input.packing,
            "the inputs differ");
    type.columns += input.columns;
    if (!input.grid) continue;
    scales.insert(scales.end(), input.grid->scales.begin(), input.grid->scales.end());
    zeros.insert(zeros.end(), input.grid->zeros.begin(), input.grid->zeros.end());
  }
  if (!scales.empty()) type.grid = std::make_shared<Grid>(scales, zeros);
  return type;
}

std::unique_ptr<Step> Concat::bind(Binding binding) const {
  std::vector<std::pair<Buffer, Buffer>> moves;
  Buffer place = binding.result;
  for (const Buffer& input : binding.inputs) {
    if (input.data != place.data || input.stride != place.stride) moves.emplace_back(input, place);
    place.data += input.type.row_bytes();
  }
  if (moves.empty()) return nullptr;
  const auto copy = [moves](Range rows, std::byte*) {
    for (const auto& [from, to] : moves) {
      const int64_t bytes = from.type.row_bytes();
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        std::memcpy(to.row<std::byte>(row), from.row<std::byte>(row), bytes);
      }
    }
  };
  return step_of({place.type.rows.size, place.type.columns, copy}, binding.threads);
}

Type Gather::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 2);
  Type type = inputs[0];
  require(inputs[1].element == Element::i64 && choices > 0 && type.rows.size % choices == 0,
          "needs whole runs of rows, and integers");
  type.packing.reset();
  type.rows.size = checked_multiply(type.rows.size / choices, inputs[1].count());
  return type;
}

std::unique_ptr<Step> Gather::bind(Binding binding) const {
  const Type& type = binding.result.type;
  const PanelLayout layout(binding.inputs[0].type.packing.value_or(Packing{}).front(),
                           type.columns);
  const auto copy = [binding, layout, size = choices](Range rows, std::byte*) {
    const Buffer& from = binding.inputs[0];
    const int64_t count = binding.inputs[1].type.count();
    const int64_t bytes = binding.result.type.row_bytes();
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t index = binding.inputs[1].row<int64_t>(0)[row % count];
      if (index < -size || index >= size) return binding.fault->report(index, size);
      const int64_t source = row / count * size + (index < 0 ? index + size : index);
      if (from.type.packing) {
        load_channel(layout, from.panels.front(), source, binding.result.row(row));
      } else {
        std::memcpy(binding.result.row<std::byte>(row), from.row<std::byte>(source), bytes);
      }
    }
  };
  return step_of({type.rows.size, type.columns, copy}, binding.threads);
}

}  // namespace thinbit
