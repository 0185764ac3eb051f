#include "engine/graph_model.h"

#include <algorithm>

#include "base/error.h"
#include "engine/compiled_file.h"
#include "engine/graph_file.h"
#include "engine/model_files.h"
#include "hub/resolve.h"

namespace thinbit {

std::optional<std::filesystem::path> find_graph(const std::string& model) {
  if (is_cached_checkpoint(model)) return std::nullopt;
  const std::filesystem::path path = resolve_model(model, Needs::everything);
  return is_graph(path, kind_of(path)) ? std::optional(path) : std::nullopt;
}

GraphModel::GraphModel(const std::filesystem::path& path, Machine& target)
    : file_(kind_of(path) == ModelKind::onnx
                ? nullptr
                : std::make_shared<const ModelFile>(path, target.pool)),
      machine(target),
      onnx(file_ ? onnx_in(file_) : OnnxModel::open(path)),
      documents(file_ ? documents_in(file_) : documents_of(path)),
      plan_(file_ ? plan_in(*file_) : GraphPlan{}),
      weights_(file_),
      runner_({onnx, plan_, weights_, machine}) {
  check_ops(onnx);
}

int64_t GraphModel::parameters() const {
  double count = 0;
  for (const auto& [name, tensor] : onnx.initializers)
    count += static_cast<double>(element_count(tensor.shape));
  return static_cast<int64_t>(std::clamp(count, 1.0, 1e18));
}

int64_t GraphModel::file_bytes() const {
  int64_t bytes = file_ ? file_->size() : 0;
  for (const std::filesystem::path& path : onnx.files)
    bytes += static_cast<int64_t>(file_size(path));
  return bytes;
}

Arrays GraphModel::example_inputs() const {
  Arrays inputs;
  for (const auto& [name, dtype, declared] : onnx.inputs) {
    if (!declared) fail("the model does not say what shape its input '{:.100}' has", name);
    Shape shape = *declared;
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] < 0) shape[i] = i == 0 ? 1 : shape.size() != 4 ? 16 : i == 1 ? 3 : 224;
    }
    require(element_count(shape) <= BuildLimits{}.tensor_elements,
            "the input '{:.100}' is too large", name);
    inputs.try_emplace(name, dtype, shape);
  }
  return inputs;
}

void GraphModel::save(const std::filesystem::path& path, const Arrays& inputs) {
  const Arrays checked = checked_inputs(onnx, inputs);
  runner_.program_for(checked);
  // With its matrices at hand, a new program reads just the initializers that the file must keep.
  const GraphProgram program({onnx, plan_, weights_, machine}, checked);
  write_graph_file(path, onnx, plan_, program, documents, machine.pool);
}

}  // namespace thinbit
