#include "quantize/moments.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/sizes.h"

namespace thinbit {

void add_product(const Kernels& kernels, const FloatMatrix& left, const FloatMatrix& right,
                 const FloatMatrix& result) {
  if (left.columns == 0) return;
  struct alignas(chunk_bytes) Line {
    std::array<std::byte, chunk_bytes> bytes;
  };
  const auto scratch = std::make_unique_for_overwrite<Line[]>(
      FloatProduct::scratch_bytes(right.rows, right.columns) / chunk_bytes);
  FloatProduct(kernels, right, reinterpret_cast<std::byte*>(scratch.get()))
      .multiply(left, result, true);
}

InputMoments::InputMoments(int64_t input_count, int64_t span_inputs)
    : inputs(input_count),
      span(std::min(span_inputs, round_up(inputs, max_group))),
      sums_(inputs),
      products_(inputs * span) {}

void InputMoments::add(const Buffer& values, const std::optional<Window>& window, int64_t most,
                       const Workers& workers) {
  const int64_t all = window ? window->output_rows() : values.type.rows.size;
  const int64_t count = std::min(all, most);
  const std::vector<float> outside(values.type.columns);
  std::vector<float> patch(inputs);
  std::vector<float> storage(inputs * count);
  const FloatMatrix columns{storage.data(), inputs, count, count};
  for (int64_t i = 0; i < count; ++i) {
    // Steps of the golden ratio meet no pattern in an image.
    const double place = std::fmod(static_cast<double>(rows_ + i) * std::numbers::phi, 1);
    const int64_t row = count == all ? i : static_cast<int64_t>(place * static_cast<double>(all));
    if (window) {
      workers.kernels.gather({*window, values.data, values.stride, values.type.row_bytes(),
                              std::as_bytes(std::span(outside)).data()},
                             {row, row + 1}, std::as_writable_bytes(std::span(patch)).data(), 0);
    }
    const float* const x = window ? patch.data() : values.row(row);
    for (int64_t k = 0; k < inputs; ++k) sums_[k] += columns.row(k)[i] = x[k];
  }
  rows_ += count;

  const FloatMatrix products{products_.data(), inputs, span, span};
  workers.pool.for_each(static_cast<int>(divide_up(inputs, max_group)), [&](int task, int) {
    const Range later{int64_t{task} * max_group, std::min((int64_t{task} + 1) * max_group, inputs)};
    const Range earlier{later.begin / span * span, later.end};
    add_product(workers.kernels, columns.part(earlier, {0, count}),
                columns.part(later, {0, count}).transposed(),
                products.part(earlier, {later.begin - earlier.begin, later.end - earlier.begin}));
  });
}

std::vector<float> InputMoments::means() const {
  std::vector<float> result(inputs);
  std::ranges::transform(sums_, result.begin(), [&](double sum) {
    return static_cast<float>(sum / static_cast<double>(rows()));
  });
  return result;
}

float InputMoments::product(int64_t first, int64_t second) const {
  const auto [earlier, later] = std::minmax(first, second);
  return later < inputs ? products_[earlier * span + later % span] / static_cast<float>(rows()) : 0;
}

}  // namespace thinbit
