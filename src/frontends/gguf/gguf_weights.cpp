// Undoes what llama.cpp's converter does to the tensors of transformers.
#include <set>

#include "base/error.h"
#include "formats/gguf_rows.h"
#include "frontends/gguf/gguf_config.h"
#include "frontends/gguf/gguf_keys.h"
#include "frontends/gguf/tensor_names.h"
#include "frontends/model_source.h"
#include "frontends/module.h"
#include "frontends/scaled_tensor.h"
#include "frontends/ternary.h"

namespace thinbit {
namespace {

// Transformers rotates channel i of a head with i + width / 2. For Llama, GGUF makes the two
// neighbours.
int64_t paired_place(int64_t channel, int64_t head_width) {
  const int64_t in_head = channel % head_width;
  const int64_t half = head_width / 2;
  return channel - in_head + in_head % half * 2 + in_head / half;
}

// The builder has checked the shape by the time that a row is read.
void unpair_channels(StoredTensor& tensor, int64_t head_width) {
  tensor.read_row = [read_row = tensor.read_row, head_width](int64_t index, WeightRow& row) {
    read_row(paired_place(index, head_width), row);
  };
}

void adjust_values(StoredTensor& tensor, std::function<void(std::span<float>)> adjust) {
  tensor.format.reset();
  tensor.read_row = [read_row = tensor.read_row, adjust](int64_t index, WeightRow& row) {
    read_row(index, row);
    adjust(row.to_floats());
  };
}

void unpair_values(StoredTensor& tensor, int64_t head_width) {
  adjust_values(tensor, [head_width](std::span<float> values) {
    const std::vector<float> paired(values.begin(), values.end());
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = paired[paired_place(i, head_width)];
  });
}

void subtract_one(std::span<float> values) {
  for (float& value : values) value -= 1;
}

class GgufWeights final : public Weights {
 public:
  GgufWeights(const Gguf& gguf, const Config& config)
      : tensors_(gguf.tensors()),
        files_(gguf.files()),
        model_type_(config.text("model_type")),
        head_width_(config.size("head_dim")) {}

  std::optional<StoredTensor> find(const std::string& name) const override {
    const auto found = tensors_.find(stored_name(name));
    if (found == tensors_.end()) return std::nullopt;
    used_.insert(found->first);
    GgufTensor entry = found->second;
    if (name.ends_with("conv.conv.weight") && entry.shape.size() == 2) {
      entry.shape.insert(entry.shape.begin() + 1, 1);
    }
    StoredTensor tensor = stored_tensor(entry);
    if (model_type_ == "llama" || model_type_ == "mistral") {
      if (name.ends_with("q_proj.weight") || name.ends_with("k_proj.weight")) {
        unpair_channels(tensor, head_width_);
      } else if (name.ends_with("q_proj.bias") || name.ends_with("k_proj.bias")) {
        unpair_values(tensor, head_width_);
      }
    }
    if (model_type_ == "gemma3_text" && name.ends_with("norm.weight")) {
      adjust_values(tensor, subtract_one);
    }
    if (model_type_ == "bitnet" && name.ends_with("_proj.weight")) apply_scale(name, tensor);
    return tensor;
  }

  std::string stored_name(const std::string& name) const override {
    return gguf_tensor_name(name, model_type_);
  }

  std::vector<std::filesystem::path> files() const override { return files_; }

  void check_all_used() const override {
    for (const auto& [name, tensor] : tensors_) {
      require(used_.contains(name), "{} has the tensor {:.200}, which is no part of thinbit's {}",
              tensor.file->path().native(), name, model_type_);
    }
  }

 private:
  // Older files have levels in the matrix, and their scale in a tensor beside it.
  void apply_scale(const std::string& name, StoredTensor& matrix) const {
    const std::string scale_name = module_name(name) + ".scale";
    const std::optional<StoredTensor> scale = find(scale_name);
    if (!scale) return;
    require(element_count(scale->shape) == 1, "{}: {} has the shape {}, but must be one number",
            files_.front().native(), stored_name(scale_name), format_shape(scale->shape));
    WeightRow row;
    scale->read_row(0, row);
    matrix = scaled(matrix, row.to_floats()[0]);
  }

  std::map<std::string, GgufTensor> tensors_;
  std::vector<std::filesystem::path> files_;
  std::string model_type_;
  int64_t head_width_;
  mutable std::set<std::string> used_ = {rope_divisors_name};
};

}  // namespace

ModelSource open_gguf(const std::filesystem::path& path) {
  const Gguf gguf(path);
  const Config config = gguf_config(gguf);
  return {config, with_ternary_recognized(std::make_shared<const GgufWeights>(gguf, config))};
}

}  // namespace thinbit
