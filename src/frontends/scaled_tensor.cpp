#include "frontends/scaled_tensor.h"

namespace thinbit {
namespace {

bool has_channel_factor(const WeightFormat& format) {
  return format.is_integer() && (format.scales == Scales::f16 || format.scales == Scales::channel);
}

void multiply(std::span<float> values, float factor) {
  for (float& value : values) value *= factor;
}

}  // namespace

StoredTensor scaled(StoredTensor tensor, float factor) {
  if (tensor.format && !has_channel_factor(*tensor.format)) {
    tensor.format = tensor.format->is_integer() ? std::nullopt : std::optional(WeightFormat{});
  }
  tensor.read_row = [read_row = tensor.read_row, factor](int64_t index, WeightRow& row) {
    read_row(index, row);
    if (has_channel_factor(row.format)) {
      multiply(row.scales.coarse, factor);
      multiply(row.offsets.coarse, factor);
    } else {
      multiply(row.to_floats(), factor);
      row.format = {Encoding::f32};
    }
  };
  return tensor;
}

}  // namespace thinbit
