// How close a graph's outputs are to those of a reference, over some samples.
#pragma once

#include "frontends/onnx/import.h"

namespace thinbit {

// Whether they are one score for each class, for each sample of a batch.
bool are_class_scores(const Arrays& outputs);

// For each row of such scores, how far the best is ahead of the next.
std::vector<float> margins_of(const Arrays& scores);

class Agreement {
 public:
  // Throws unless both have the same outputs, in the same shapes.
  void add(const Arrays& reference, const Arrays& outputs);

  int64_t samples() const { return samples_; }
  // The outputs' rows, along their last axis, and how many have their largest number elsewhere.
  int64_t rows() const { return rows_; }
  int64_t changed_rows() const { return changed_rows_; }
  double same_top() const {
    return 1 - static_cast<double>(changed_rows_) / static_cast<double>(rows_);
  }
  // The mean over the samples, of the output that is worst in each.
  double cosine() const { return cosines_ / static_cast<double>(samples_); }
  // The mean squared error, as a share of the reference's variance.
  double error() const { return errors_ / static_cast<double>(samples_); }

  // What same_top() tends to with many more samples, given the reference's margins on some. A few
  // samples show how far margins move much better than how often one changes its sign.
  double expected_same_top(std::vector<float> margins) const;

 private:
  void add_rows(std::span<const float> reference, std::span<const float> values, int64_t width);

  int64_t samples_ = 0;
  int64_t rows_ = 0;
  int64_t changed_rows_ = 0;
  double cosines_ = 0;
  double errors_ = 0;
  double margin_shifts_ = 0;
};

}  // namespace thinbit
