// Where the error of one rounded weight is best made up for.
//
// With the inputs' moments as L D L', the mean squared error of a channel's output is a sum with a
// term for each input k: D[k] (e[k] + the sum of e[j] L[j][k] over j > k)^2, where e is the weights
// less the rounded ones. Rounding from the last input to the first, each weight can so cancel its
// own term to within half a step. This is GPTQ, in the form that QuIP calls LDLQ.
#pragma once

#include "quantize/moments.h"

namespace thinbit {

class Feedback {
 public:
  // For one span of padded inputs, as the format's weights see them: each over its scale, and
  // rotated.
  Feedback(const InputMoments& moments, Range inputs, std::span<const float> scales,
           const WeightFormat& format, const Workers& workers);

  // L, of which only the part below the diagonal counts.
  FloatMatrix shares() { return {values_.data(), size_, size_, stride_}; }

 private:
  void rotate(const WeightFormat& format);
  void damp(float share);
  void factor(const Workers& workers);
  void transpose();

  int64_t size_;
  int64_t stride_;
  std::vector<float> values_;
};

}  // namespace thinbit
