// A model's weights with a PEFT adapter merged in. For a module, the adapter may hold:
//
//   lora_A.weight [rank, inputs], lora_B.weight [channels, rank], lora_B.bias [channels]
//   lora_embedding_A [rank, tokens], lora_embedding_B [width, rank]
//   lora_magnitude_vector [channels] or [width]
//   base_layer.weight, original_module.weight  the base model's own tensor, as it was in training
//   weight, modules_to_save.weight             a copy of it that was trained whole
//
// and the last two lines for a bias as well.
#include <algorithm>
#include <set>

#include "frontends/lora/merge.h"
#include "frontends/lora/settings.h"
#include "frontends/model_source.h"
#include "frontends/module.h"
#include "frontends/on_demand.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view adapter_prefix = "base_model.model.";
constexpr const char* settings_name = "adapter_config.json";

// Empty unless the tensor is one of the two that a model may tie.
std::string twin_of(const std::string& name) {
  const std::string embedding = "model.embed_tokens.weight";
  const std::string head = "lm_head.weight";
  return name == embedding ? head : name == head ? embedding : "";
}

std::shared_ptr<const Checkpoint> open_tensors(const fs::path& folder) {
  const fs::path path = folder / "adapter_model.safetensors";
  require(fs::exists(path) || !fs::exists(folder / "adapter_model.bin"),
          "{} has its weights only as adapter_model.bin, and thinbit reads no pickles: save the "
          "adapter again with PEFT's `save_pretrained`",
          folder.string());
  auto tensors = std::make_shared<const Checkpoint>(Checkpoint::from_file(path));
  require(!tensors->names().empty(), "{} holds no tensors", path.string());
  return tensors;
}

class AdaptedWeights final : public Weights {
 public:
  AdaptedWeights(std::shared_ptr<const Weights> base, const fs::path& folder)
      : base_(std::move(base)),
        settings_path_(folder / settings_name),
        settings_(settings_path_),
        tensors_(open_tensors(folder)) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    std::optional<StoredTensor> tensor = base_->find(name);
    // PEFT adapts a tied embedding and head each by itself, on top of the tensor that they share.
    if (const std::string twin = twin_of(name); !tensor && !twin.empty()) {
      if (!touches(name) && !touches(twin)) return std::nullopt;
      tensor = base_->find(twin);
      if (tensor) take_saved(twin, {"base_layer.", "original_module."}, *tensor);
    }
    if (!tensor) return std::nullopt;
    take_saved(name, {"base_layer.", "original_module.", "modules_to_save.", ""}, *tensor);
    if (name.ends_with(".weight")) merge_factors(name, *tensor);
    if (name.ends_with(".bias")) merge_bias(name, *tensor);
    return tensor;
  }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> paths = base_->files();
    paths.insert(paths.end(), {tensors_->files().front(), settings_path_});
    return paths;
  }

  void check_all_used() const override {
    base_->check_all_used();
    for (const std::string& name : tensors_->names()) {
      require(used_.contains(name),
              "{}: no part of the model takes {}: the adapter is for another model, or of a kind "
              "that thinbit does not merge",
              tensors_->files().front().native(), name);
    }
  }

 private:
  Module module_of(const std::string& name) const {
    return {tensors_, std::string(adapter_prefix) + module_name(name)};
  }

  bool touches(const std::string& name) const {
    const std::string prefix = module_of(name).name_of("");
    return std::ranges::any_of(tensors_->names(),
                               [&](const std::string& each) { return each.starts_with(prefix); });
  }

  const TensorInfo& take(const Module& module, std::string_view part, const Shape& shape) const {
    const TensorInfo& info = module.tensor(part);
    require(info.shape == shape,
            "{}.{} has the shape {}, but this model and {} call for {}: is the adapter for another "
            "model?",
            module.place(), part, format_shape(info.shape), settings_name, format_shape(shape));
    used_.insert(info.name);
    return info;
  }

  // Of several copies, the last wins.
  void take_saved(const std::string& name, std::initializer_list<std::string> wrappers,
                  StoredTensor& tensor) const {
    const Module module = module_of(name);
    for (const std::string& wrapper : wrappers) {
      const std::string part = wrapper + name.substr(name.rfind('.') + 1);
      if (!module.has(part)) continue;
      tensor = float_tensor(tensors_, take(module, part, tensor.shape));
      tensor.format.reset();
    }
  }

  void merge_factors(const std::string& name, StoredTensor& tensor) const {
    const Module module = module_of(name);
    const bool embeds = module.has("lora_embedding_A");
    if (tensor.shape.size() != 2 || (!embeds && !module.has("lora_A.weight"))) return;
    const int64_t rank = settings_.rank(module_name(name));
    const int64_t rows = tensor.shape[0];
    // An embedding's factors are those of its transpose.
    const int64_t inputs = tensor.shape[embeds ? 0 : 1];
    const int64_t outputs = tensor.shape[embeds ? 1 : 0];
    const TensorInfo& a =
        take(module, embeds ? "lora_embedding_A" : "lora_A.weight", {rank, inputs});
    const TensorInfo& b =
        take(module, embeds ? "lora_embedding_B" : "lora_B.weight", {outputs, rank});
    const TensorInfo* norms =
        settings_.is_dora() ? &take(module, "lora_magnitude_vector", {outputs}) : nullptr;

    const auto load = [=, base = tensor, gain = settings_.gain(module_name(name))] {
      RowReader sum = embeds ? add_product(base, transposed(module.floats(a), inputs),
                                           transposed(module.floats(b), rank), gain)
                             : add_product(base, module.floats(b), module.floats(a), gain);
      if (norms == nullptr) return sum;
      return embeds ? with_column_norms(std::move(sum), rows, module.floats(*norms))
                    : with_row_norms(std::move(sum), module.floats(*norms));
    };
    tensor = {tensor.shape, std::nullopt, on_demand(rows, load)};
  }

  void merge_bias(const std::string& name, StoredTensor& tensor) const {
    const Module module = module_of(name);
    if (!module.has("lora_B.bias")) return;
    const std::vector<float> bias = module.floats(take(module, "lora_B.bias", tensor.shape));
    const StoredTensor as_matrix{{1, std::ssize(bias)}, std::nullopt, tensor.read_row};
    tensor = {tensor.shape, std::nullopt,
              add_product(as_matrix, {1}, bias, settings_.gain(module_name(name)))};
  }

  std::shared_ptr<const Weights> base_;
  fs::path settings_path_;
  LoraSettings settings_;
  std::shared_ptr<const Checkpoint> tensors_;
  mutable std::set<std::string> used_;
};

}  // namespace

std::shared_ptr<const Weights> with_lora(std::shared_ptr<const Weights> base,
                                         const fs::path& folder) {
  require(fs::exists(folder / settings_name),
          "{} is not the folder of a PEFT adapter: it has no {}", folder.string(), settings_name);
  return std::make_shared<const AdaptedWeights>(std::move(base), folder);
}

}  // namespace thinbit
