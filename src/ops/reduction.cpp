#include "ops/reduction.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "base/sizes.h"
#include "ops/pieces.h"

namespace thinbit {
namespace {

template <class T>
void reduce_line(Reduction kind, const T* values, int64_t count, int64_t step, std::byte* result) {
  auto* const number = reinterpret_cast<T*>(result);
  if (kind <= Reduction::product) {
    // Unsigned integers may wrap around.
    using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
    Total total = kind == Reduction::product ? 1 : 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto x = static_cast<Total>(values[i * step]);
      total = kind == Reduction::product ? total * x : total + x;
    }
    *number = static_cast<T>(total) / static_cast<T>(kind == Reduction::mean ? count : 1);
    return;
  }
  const bool wants_most = kind == Reduction::maximum || kind == Reduction::at_maximum;
  int64_t best = 0;
  // A NaN wins, as in NumPy.
  for (int64_t i = 1; i < count && !std::isnan(values[best * step]); ++i) {
    const T x = values[i * step];
    if (!(wants_most ? x <= values[best * step] : x >= values[best * step])) best = i;
  }
  if (kind < Reduction::at_maximum) {
    *number = values[best * step];
  } else {
    *reinterpret_cast<int64_t*>(result) = best;
  }
}

// An item is one number of the result.
template <class T>
Pieces by_lines(Reduction kind, int64_t length, const Buffer& x, const Buffer& result) {
  const int64_t count = length > 0 ? length : x.type.columns;
  const auto run = [=](Range range, std::byte*) {
    const int64_t columns = result.type.columns;
    for (int64_t i = range.begin; i < range.end; ++i) {
      reduce_line(kind, x.row<T>(i / columns * std::max<int64_t>(length, 1)) + i % columns, count,
                  length > 0 ? x.stride / int64_t{sizeof(T)} : 1,
                  result.row<std::byte>(i / columns) + i % columns * result.type.element_bytes());
    }
  };
  return {result.type.count(), 4 * count, run};
}

// An item is a panel of one row of the result.
Pieces by_vectors(const Kernels& kernels, float factor, int64_t length, const Buffer& x,
                  const Buffer& result) {
  const int64_t panels = divide_up(x.type.columns, panel_channels);
  const auto run = [=, &kernels](Range range, std::byte*) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t column = i % panels * panel_channels;
      const int64_t count = std::min(panel_channels, x.type.columns - column);
      float* const sums = result.row(i / panels) + column;
      kernels.sum_rows(x.operand(i / panels * length, column), length, count, sums);
      for (float& sum : std::span(sums, count)) sum *= factor;
    }
  };
  return {result.type.rows.size * panels, length * panel_channels, run};
}

}  // namespace

std::string Reduce::name() const {
  constexpr std::array names = {"Sum", "Mean", "Product", "Maximum", "Minimum", "ArgMax", "ArgMin"};
  return names[static_cast<size_t>(kind)];
}

Type Reduce::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  const Type x = sums_rows() ? inputs[0].as_floats() : inputs[0];
  require((x.is_plain_f32() || x.element == Element::i64) && x.rows.symbol == Symbol::none &&
              (length == 0 || x.rows.size % length == 0),
          "needs whole runs of floats or integers");
  return {kind >= Reduction::at_maximum ? Element::i64 : x.element,
          {Symbol::none, length > 0 ? x.rows.size / length : x.rows.size},
          length > 0 ? x.columns : 1};
}

std::unique_ptr<Step> Reduce::bind(Binding binding) const {
  const Buffer& x = binding.inputs[0];
  const float factor = kind == Reduction::mean ? 1 / static_cast<float>(length) : 1;
  return step_of(x.type.element == Element::i64 ? by_lines<int64_t>(kind, length, x, binding.result)
                 : sums_rows() ? by_vectors(*binding.kernels, factor, length, x, binding.result)
                               : by_lines<float>(kind, length, x, binding.result),
                 binding.threads);
}

}  // namespace thinbit
