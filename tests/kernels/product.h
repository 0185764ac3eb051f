// A matrix product for the kernels' tests.
#pragma once

#include <cmath>

#include "kernels/harness.h"
#include "quantize/rounding.h"
#include "support/formats.h"
#include "tensor/panel.h"

namespace thinbit {

// Packed weights and inputs, and what their product should be by the formats' scalar definition.
struct PackedProduct {
  PackedProduct(const Kernels& isa, WeightFormat format, int64_t depth,
                const std::vector<float>& weights, const std::vector<float>& row_values)
      : PackedProduct(isa, format, depth, std::ssize(weights) / depth, row_values,
                      [&](int64_t channel) {
                        return float_row(std::span(weights).subspan(channel * depth, depth));
                      }) {}

  PackedProduct(const Kernels& isa, WeightFormat format, int64_t depth, int64_t channel_count,
                const std::vector<float>& row_values,
                const std::function<WeightRow(int64_t)>& weights_of)
      : kernels(isa),
        layout(format, depth),
        channels(channel_count),
        rows(std::ssize(row_values) / depth),
        inputs(row_values),
        matrix(layout.matrix_bytes(channels)),
        packed(rows * layout.packed_row_bytes) {
    ChannelPacker packer(layout);
    for (int64_t channel = 0; channel < channels; ++channel) {
      WeightRow weights = weights_of(channel);
      packer.pack(weights, channel, matrix.data());
    }
    for (int64_t row = 0; row < rows; ++row) {
      kernels.pack(layout, &inputs[row * depth], &packed[row * layout.packed_row_bytes]);
    }
  }

  // `rows_at_once` cuts the work, and this fills in what `matmul` leaves open.
  std::vector<float> run(int64_t rows_at_once, Matmul matmul = {}) const {
    Finish& finish = matmul.finish;
    if (finish.columns == 0) finish.columns = channels;
    if (matmul.depth.end == 0) matmul.depth.end = layout.padded_inputs;
    const Guarded<float> output(rows * finish.columns);
    const Guarded<std::byte> scratch(matmul_scratch_bytes(layout));
    matmul.layout = layout;
    matmul.weights = matrix.data();
    matmul.inputs = packed.data();
    matmul.input_stride = layout.packed_row_bytes;
    finish.output = {output.data(), finish.columns};
    for (int64_t row = 0; row < rows; row += rows_at_once) {
      kernels.matmul(matmul, {row, std::min(rows, row + rows_at_once)}, {0, channels},
                     scratch.data());
    }
    return output.values();
  }

  // The inputs are rounded, so the error is measured against the norms of the two vectors.
  void expect_accurate(double tolerance) const {
    const std::vector<float> output = run(rows);
    std::vector<float> weights(layout.inputs);
    for (int64_t channel = 0; channel < channels; ++channel) {
      load_channel(layout, matrix.data(), channel, weights.data());
      for (int64_t row = 0; row < rows; ++row) {
        double sum = 0;
        double weight_squares = 0;
        double input_squares = 0;
        for (int64_t i = 0; i < layout.inputs; ++i) {
          const double weight = weights[i];
          const double input = inputs[row * layout.inputs + i];
          sum += weight * input;
          weight_squares += weight * weight;
          input_squares += input * input;
        }
        ASSERT_NEAR(output[row * channels + channel], sum,
                    tolerance * std::sqrt(weight_squares * input_squares / layout.inputs))
            << layout.format.name() << ", row " << row << ", channel " << channel;
      }
    }
  }

  const Kernels& kernels;
  PanelLayout layout;
  int64_t channels;
  int64_t rows;
  Guarded<float> inputs;
  Guarded<std::byte> matrix;
  Guarded<std::byte> packed;
};

}  // namespace thinbit
