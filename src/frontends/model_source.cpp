#include "frontends/model_source.h"

#include "frontends/module.h"
#include "frontends/quantized/methods.h"

namespace thinbit {
namespace {

// Empty if the checkpoint is not quantized.
MatrixFinder matrices_of(const Config& model_config) {
  if (!model_config.has("quantization_config")) return {};
  const Config config = model_config.object("quantization_config");
  const std::string method = config.text("quant_method");
  // GPTQModel's, for either method. It must be applied to the inputs too.
  if (config.has("rotation")) config.refuse("rotation");
  if (method == "awq") return awq_matrices(config);
  if (method == "compressed-tensors") return compressed_matrices(config);
  if (method == "gptq") return gptq_matrices(config);
  fail("{}: thinbit does not support quant_method = {}; it reads gptq, awq and compressed-tensors",
       config.source(), method);
}

class CheckpointWeights final : public Weights {
 public:
  CheckpointWeights(const std::filesystem::path& folder, const Config& config)
      : folder_(folder),
        find_matrix_(matrices_of(config)),
        checkpoint_(std::make_shared<const Checkpoint>(folder)) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    if (find_matrix_ && name.ends_with(".weight")) {
      const Module module{checkpoint_, module_name(name)};
      if (auto matrix = find_matrix_(module)) return as_stored_tensor(module, std::move(*matrix));
    }
    const TensorInfo* info = checkpoint_->find(name);
    if (info == nullptr) return std::nullopt;
    return float_tensor(checkpoint_, *info);
  }

  std::vector<std::filesystem::path> files() const override {
    std::vector<std::filesystem::path> paths = checkpoint_->files();
    paths.push_back(folder_ / "config.json");
    return paths;
  }

 private:
  std::filesystem::path folder_;
  MatrixFinder find_matrix_;
  std::shared_ptr<const Checkpoint> checkpoint_;
};

}  // namespace

ModelSource open_checkpoint(const std::filesystem::path& folder) {
  const Config config = Config::from_file(folder / "config.json");
  return {config, std::make_shared<const CheckpointWeights>(folder, config)};
}

}  // namespace thinbit
