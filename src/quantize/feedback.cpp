#include "quantize/feedback.h"

#include <algorithm>
#include <cmath>

#include "base/sizes.h"
#include "quantize/rounding.h"

namespace thinbit {
namespace {

constexpr int64_t block_rows = 64;
constexpr int64_t task_columns = 256;

}  // namespace

Feedback::Feedback(const InputMoments& moments, Range inputs, std::span<const float> scales,
                   const WeightFormat& format, const Workers& workers)
    : size_(inputs.end - inputs.begin),
      stride_(odd_lines(size_ * 4) / 4),
      values_(size_ * stride_) {
  for (int64_t i = inputs.begin; i < inputs.end; ++i) {
    for (int64_t j = i; j < inputs.end; ++j) {
      shares().row(i - inputs.begin)[j - inputs.begin] =
          shares().row(j - inputs.begin)[i - inputs.begin] =
              moments.product(i, j) / scales[i] / scales[j];
    }
  }
  if (format.rotated) rotate(format);
  // Few rows show relations that are not there, so these count for less.
  damp(0.01F + 0.5F * static_cast<float>(size_) / static_cast<float>(moments.rows()));
  factor(workers);
  // Only moments past the range of floats do this.
  if (!std::ranges::all_of(values_, [](float value) { return std::isfinite(value); }))
    std::ranges::fill(values_, 0);
  transpose();
}

void Feedback::rotate(const WeightFormat& format) {
  std::vector<float> rotated(size_);
  for (int side = 0; side < 2; ++side) {
    for (int64_t i = 0; i < size_; ++i) {
      arrange_weights(format, std::span(shares().row(i), size_), rotated);
      std::ranges::copy(rotated, shares().row(i));
    }
    transpose();
  }
}

void Feedback::damp(float share) {
  float total = 0;
  for (int64_t i = 0; i < size_; ++i) total += shares().row(i)[i];
  // For inputs that were always 0.
  const float floor = 1e-3F * total / static_cast<float>(size_) + 1e-30F;
  for (int64_t i = 0; i < size_; ++i) shares().row(i)[i] += share * shares().row(i)[i] + floor;
}

// Leaves D on the diagonal, and L' above it.
void Feedback::factor(const Workers& workers) {
  const FloatMatrix matrix = shares();
  // For each row of a block: how much of each row before it to take away.
  std::vector<float> storage(block_rows * stride_);
  for (int64_t first = 0; first < size_; first += block_rows) {
    const int64_t end = std::min(first + block_rows, size_);
    const FloatMatrix taken{storage.data(), end - first, first, stride_};
    for (int64_t k = 0; k < first; ++k) {
      for (int64_t i = first; i < end; ++i)
        taken.row(i - first)[k] = -matrix.row(k)[i] * matrix.row(k)[k];
    }
    workers.pool.for_each(static_cast<int>(divide_up(size_ - first, task_columns)),
                          [&](int task, int) {
                            const int64_t column = first + task * task_columns;
                            const Range columns{column, std::min(column + task_columns, size_)};
                            add_product(workers.kernels, taken, matrix.part({0, first}, columns),
                                        matrix.part({first, end}, columns));
                          });
    for (int64_t i = first; i < end; ++i) {
      float* const row = matrix.row(i);
      for (int64_t k = first; k < i; ++k) {
        const float* const before = matrix.row(k);
        const float amount = before[i] * before[k];
        for (int64_t j = i; j < size_; ++j) row[j] -= amount * before[j];
      }
      const float inverse = 1 / row[i];
      for (int64_t j = i + 1; j < size_; ++j) row[j] *= inverse;
    }
  }
}

void Feedback::transpose() {
  const FloatMatrix matrix = shares();
  for (int64_t i = 0; i < size_; ++i) {
    for (int64_t j = 0; j < i; ++j) std::swap(matrix.row(i)[j], matrix.row(j)[i]);
  }
}

}  // namespace thinbit
