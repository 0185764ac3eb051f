#include "frontends/ternary.h"

#include <algorithm>
#include <cmath>

namespace thinbit {
namespace {

// These are read at every start, but of an ordinary matrix only the first that is not all zeros.
constexpr int64_t sampled_rows = 8;

// The one magnitude of the values other than 0, if they have only one.
std::optional<float> common_magnitude(std::span<const float> values) {
  const auto first = std::ranges::find_if(values, [](float value) { return value != 0; });
  const float magnitude = first == values.end() ? 0 : std::abs(*first);
  int others = 0;
  for (const float value : values) others |= value == 0 || std::abs(value) == magnitude ? 0 : 1;
  return others == 0 ? std::optional(magnitude) : std::nullopt;
}

bool seems_ternary(const StoredTensor& tensor) {
  if (tensor.shape.size() != 2 || std::ranges::min(tensor.shape) < 1) return false;
  if (!tensor.format || tensor.format->is_integer()) return false;
  WeightRow row;
  bool is_all_zeros = true;
  for (int64_t sample = 0; sample < sampled_rows; ++sample) {
    tensor.read_row((tensor.shape[0] - 1) * sample / (sampled_rows - 1), row);
    const std::optional<float> magnitude = common_magnitude(row.values);
    if (!magnitude) return false;
    if (*magnitude != 0) is_all_zeros = false;
  }
  return !is_all_zeros;
}

class RecognizingWeights final : public Weights {
 public:
  explicit RecognizingWeights(std::shared_ptr<const Weights> base) : base_(std::move(base)) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    std::optional<StoredTensor> tensor = base_->find(name);
    if (!tensor || !seems_ternary(*tensor)) return tensor;
    tensor->format = ternary_by_channel;
    tensor->read_row = [read_floats = tensor->read_row](int64_t index, WeightRow& row) {
      read_floats(index, row);
      if (const auto magnitude = common_magnitude(row.values)) make_ternary(row, 0, *magnitude);
    };
    return tensor;
  }

  std::string stored_name(const std::string& name) const override {
    return base_->stored_name(name);
  }
  std::vector<std::filesystem::path> files() const override { return base_->files(); }
  void check_all_used() const override { base_->check_all_used(); }

 private:
  std::shared_ptr<const Weights> base_;
};

}  // namespace

void make_ternary(WeightRow& row, float threshold, float magnitude) {
  row.reset(ternary_by_channel, row.inputs);
  row.scales.coarse = {magnitude};
  std::ranges::transform(std::span(row.values), row.codes.data(), [threshold](float value) {
    return ternary_code((value > threshold ? 1 : 0) - (value < -threshold ? 1 : 0));
  });
}

std::shared_ptr<const Weights> with_ternary_recognized(std::shared_ptr<const Weights> base) {
  return std::make_shared<const RecognizingWeights>(std::move(base));
}

}  // namespace thinbit
