#include "frontends/model_source.h"

#include "frontends/module.h"
#include "frontends/quantized/methods.h"
#include "frontends/ternary.h"

namespace thinbit {
namespace {

TensorFinder as_tensors(const MatrixFinder& find_matrix) {
  return [=](const Module& module, std::string_view part) -> std::optional<StoredTensor> {
    std::optional<IntegerMatrix> matrix = part == "weight" ? find_matrix(module) : std::nullopt;
    if (!matrix) return std::nullopt;
    return as_stored_tensor(module, std::move(*matrix));
  };
}

// Empty if the checkpoint is not quantized.
TensorFinder quantized_tensors(const Config& model_config) {
  if (!model_config.has("quantization_config")) return {};
  const Config config = model_config.object("quantization_config");
  const std::string method = config.text("quant_method");
  // GPTQModel's, for either method. It must be applied to the inputs too.
  if (config.has("rotation")) config.refuse("rotation");
  if (method == "awq") return as_tensors(awq_matrices(config));
  if (method == "bitnet") return bitnet_tensors(config);
  if (method == "compressed-tensors") return as_tensors(compressed_matrices(config));
  if (method == "gptq") return as_tensors(gptq_matrices(config));
  fail(
      "{}: thinbit does not support quant_method = {}; it reads gptq, awq, compressed-tensors and "
      "bitnet",
      config.source(), method);
}

class CheckpointWeights final : public Weights {
 public:
  CheckpointWeights(const std::filesystem::path& folder, const Config& config)
      : folder_(folder),
        find_quantized_(quantized_tensors(config)),
        checkpoint_(std::make_shared<const Checkpoint>(folder)) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    if (find_quantized_) {
      const Module module{checkpoint_, module_name(name)};
      if (auto tensor = find_quantized_(module, name.substr(name.rfind('.') + 1))) return tensor;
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
  TensorFinder find_quantized_;
  std::shared_ptr<const Checkpoint> checkpoint_;
};

}  // namespace

ModelSource open_checkpoint(const std::filesystem::path& folder) {
  const Config config = Config::from_file(folder / "config.json");
  return {config,
          with_ternary_recognized(std::make_shared<const CheckpointWeights>(folder, config))};
}

}  // namespace thinbit
