#include "frontends/lora/merge.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/sizes.h"

namespace thinbit {
namespace {

// As many sums as stay in the registers of any CPU.
constexpr int64_t strip_width = 32;
using Strip = std::array<float, strip_width>;

// [inputs / strip_width, rank], so that a row's product reads it from end to end.
std::vector<Strip> in_strips(const std::vector<float>& right, int64_t rank, int64_t inputs) {
  std::vector<Strip> strips(divide_up(inputs, strip_width) * rank);
  for (int64_t k = 0; k < rank; ++k) {
    for (int64_t i = 0; i < inputs; ++i) {
      strips[i / strip_width * rank + k][i % strip_width] = right[k * inputs + i];
    }
  }
  return strips;
}

void add_row_product(std::span<const float> left, const Strip* strip, std::span<float> values) {
  for (size_t first = 0; first < values.size(); first += strip_width) {
    Strip sums{};
    for (const float factor : left) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += factor * (*strip)[i];
      ++strip;
    }
    const std::span part = values.subspan(first, std::min(sums.size(), values.size() - first));
    std::ranges::transform(part, Strip(sums), part.begin(), std::plus());
  }
}

void read_plain_row(const StoredTensor& tensor, int64_t channel, WeightRow& row) {
  tensor.read_row(channel, row);
  const std::span<float> values = row.to_floats();
  row.format = {Encoding::f32};
  if (tensor.input_order.empty()) return;
  const std::vector<float> by_place(values.begin(), values.end());
  for (size_t i = 0; i < values.size(); ++i) values[tensor.input_order[i]] = by_place[i];
}

}  // namespace

RowReader add_product(const StoredTensor& base, std::vector<float> left,
                      const std::vector<float>& right, float gain) {
  const int64_t rank = std::ssize(left) / base.shape[0];
  for (float& value : left) value *= gain;
  return [base, rank, factors = std::move(left), strips = in_strips(right, rank, base.shape[1])](
             int64_t channel, WeightRow& row) {
    read_plain_row(base, channel, row);
    add_row_product(std::span(factors).subspan(channel * rank, rank), strips.data(), row.values);
  };
}

RowReader with_row_norms(RowReader read_row, std::vector<float> norms) {
  return [read = std::move(read_row), wanted = std::move(norms)](int64_t channel, WeightRow& row) {
    read(channel, row);
    double squares = 0;
    for (const double value : row.values) squares += value * value;
    const auto factor = static_cast<float>(wanted[channel] / std::sqrt(squares));
    for (float& value : row.values) value *= factor;
  };
}

RowReader with_column_norms(RowReader read_row, int64_t rows, std::vector<float> norms) {
  std::vector<double> squares(norms.size());
  WeightRow each;
  for (int64_t index = 0; index < rows; ++index) {
    read_row(index, each);
    for (size_t i = 0; i < norms.size(); ++i) squares[i] += double{each.values[i]} * each.values[i];
  }
  for (size_t i = 0; i < norms.size(); ++i) norms[i] /= static_cast<float>(std::sqrt(squares[i]));
  return [read = std::move(read_row), factors = std::move(norms)](int64_t index, WeightRow& row) {
    read(index, row);
    std::ranges::transform(row.values, factors, row.values.begin(), std::multiplies());
  };
}

}  // namespace thinbit
