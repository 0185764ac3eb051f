#include "engine/agreement.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "tensor/view.h"

namespace thinbit {
namespace {

// Of the last axis that is longer than 1.
int64_t width_of(const Shape& shape) {
  const auto last =
      std::find_if(shape.rbegin(), shape.rend(), [](int64_t size) { return size > 1; });
  return last == shape.rend() ? 1 : *last;
}

// The places of the few largest, in order. Of equals, the first comes first.
Axes leaders_of(std::span<const float> row) {
  Axes places = all_axes(std::ssize(row));
  const int64_t count = std::min<int64_t>(4, std::ssize(row));
  std::ranges::partial_sort(places, places.begin() + count, {}, [&](int64_t i) {
    return std::pair(std::isnan(row[i]) ? -INFINITY : -row[i], i);
  });
  places.resize(count);
  return places;
}

}  // namespace

bool are_class_scores(const Arrays& outputs) {
  const Array& first = outputs.begin()->second;
  return outputs.size() == 1 && is_float(first.dtype) && first.shape.size() >= 2 &&
         first.shape[1] > 1 && first.count() == first.shape[0] * first.shape[1] &&
         first.shape.size() != 3;
}

std::vector<float> margins_of(const Arrays& scores) {
  const Array floats = scores.begin()->second.as(DType::f32);
  std::vector<float> margins;
  for (auto rest = floats.values<float>(); !rest.empty(); rest = rest.subspan(floats.shape[1])) {
    const Axes leaders = leaders_of(rest.first(floats.shape[1]));
    const float margin = rest[leaders[0]] - rest[leaders[1]];
    if (margin > 0) margins.push_back(margin);
  }
  return margins;
}

void Agreement::add_rows(std::span<const float> reference, std::span<const float> values,
                         int64_t width) {
  for (; !values.empty(); values = values.subspan(width), reference = reference.subspan(width)) {
    const Axes leaders = leaders_of(reference.first(width));
    ++rows_;
    changed_rows_ += leaders_of(values.first(width)).front() != leaders.front() ? 1 : 0;
    const auto error = [&](size_t rank) {
      return double{values[leaders[rank]]} - reference[leaders[rank]];
    };
    for (size_t rank = 1; rank < leaders.size(); ++rank) {
      margin_shifts_ += std::abs(error(0) - error(rank)) / static_cast<double>(leaders.size() - 1);
    }
  }
}

void Agreement::add(const Arrays& reference, const Arrays& outputs) {
  double least_cosine = 1;
  for (const auto& [name, wanted] : reference) {
    require(outputs.contains(name) && outputs.at(name).shape == wanted.shape,
            "the model has no output '{:.100}' of the shape {}, as the reference does", name,
            format_shape(wanted.shape));
    const Array first = wanted.as(DType::f32);
    const Array second = outputs.at(name).as(DType::f32);
    const std::span<const float> a = first.values<float>();
    const std::span<const float> b = second.values<float>();
    double sum = 0;
    double aa = 0;
    double ab = 0;
    double bb = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      // Such as the scores that both have masked.
      if (!std::isfinite(a[i]) && (a[i] == b[i] || std::isnan(a[i]))) continue;
      sum += a[i];
      aa += double{a[i]} * a[i];
      ab += double{a[i]} * b[i];
      bb += double{b[i]} * b[i];
    }
    const double cosine = aa == 0 && bb == 0 ? 1 : ab / std::sqrt(aa * bb);
    least_cosine = std::min(least_cosine, std::isfinite(cosine) ? cosine : 0);
    const double variance = a.size() > 1 ? aa - sum * sum / static_cast<double>(a.size()) : aa;
    const double error = std::max(aa - 2 * ab + bb, 0.0) / std::max(variance, 1e-30);
    errors_ += std::isfinite(error) ? error : 1e30;
    add_rows(a, b, width_of(wanted.shape));
  }
  cosines_ += least_cosine;
  ++samples_;
}

// A row changes if its margin falls by more than all of it. So the share that does is the density
// of small margins, times half their mean shift.
double Agreement::expected_same_top(std::vector<float> margins) const {
  if (margins.empty()) return same_top();
  std::ranges::sort(margins);
  const size_t small = std::min(std::max<size_t>(margins.size() / 6, 3), margins.size());
  const double density =
      static_cast<double>(small) / static_cast<double>(margins.size()) / margins[small - 1];
  const double changed = density * margin_shifts_ / static_cast<double>(rows_) / 2;
  return changed < 1 ? 1 - changed : 0;
}

}  // namespace thinbit
