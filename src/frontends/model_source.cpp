#include "frontends/model_source.h"

#include "formats/checkpoint.h"

namespace thinbit {
namespace {

class FloatWeights final : public Weights {
 public:
  explicit FloatWeights(const std::filesystem::path& folder)
      : folder_(folder), checkpoint_(std::make_shared<const Checkpoint>(folder)) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    const TensorInfo* info = checkpoint_->find(name);
    if (info == nullptr) return std::nullopt;
    const WeightFormat format{info->dtype == DType::bf16  ? Encoding::bf16
                              : info->dtype == DType::f16 ? Encoding::f16
                                                          : Encoding::f32};
    const int64_t inputs = info->shape.size() == 2 ? info->shape[1] : element_count(info->shape);
    return StoredTensor{info->shape, format,
                        [=, checkpoint = checkpoint_](int64_t index, WeightRow& row) {
                          row.reset(format, inputs);
                          checkpoint->read_floats(*info, index * inputs, row.values);
                        }};
  }

  std::vector<std::filesystem::path> files() const override {
    std::vector<std::filesystem::path> paths = checkpoint_->files();
    paths.push_back(folder_ / "config.json");
    return paths;
  }

 private:
  std::filesystem::path folder_;
  std::shared_ptr<const Checkpoint> checkpoint_;
};

}  // namespace

ModelSource open_checkpoint(const std::filesystem::path& folder) {
  const Config config = Config::from_file(folder / "config.json");
  if (config.has("quantization_config")) config.refuse("quantization_config");
  return {config, std::make_shared<const FloatWeights>(folder)};
}

}  // namespace thinbit
