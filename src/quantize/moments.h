// How a layer's inputs vary together. Its size does not depend on the number of samples.
#pragma once

#include <algorithm>
#include <vector>

#include "base/thread_pool.h"
#include "ops/float_product.h"
#include "ops/step.h"

namespace thinbit {

// The threads and the kernels for dense algebra. No result depends on the threads.
struct Workers {
  const Kernels& kernels;
  ThreadPool& pool;
};

// result += left x right, on the calling thread.
void add_product(const Kernels& kernels, const FloatMatrix& left, const FloatMatrix& right,
                 const FloatMatrix& result);

class InputMoments {
 public:
  // Only inputs in the same span are related, which bounds the memory. A span is a multiple of
  // max_group.
  InputMoments(int64_t input_count, int64_t span_inputs);

  // Takes up to `most` of the layer's rows, spread evenly.
  void add(const Buffer& values, const std::optional<Window>& window, int64_t most,
           const Workers& workers);

  // At least 1, so that without any rows all the moments are 0.
  int64_t rows() const { return std::max<int64_t>(rows_, 1); }
  std::vector<float> means() const;
  // The mean product of two inputs of one span. It is 0 past the last input.
  float product(int64_t first, int64_t second) const;

  const int64_t inputs;
  const int64_t span;

 private:
  int64_t rows_ = 0;
  std::vector<double> sums_;
  // A row for each input, with its products with the later ones of its span.
  std::vector<float> products_;
};

}  // namespace thinbit
