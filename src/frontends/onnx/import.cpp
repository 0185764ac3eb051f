#include "frontends/onnx/import.h"

#include <algorithm>
#include <mutex>
#include <ranges>

#include "frontends/onnx/call.h"

namespace thinbit {
namespace {

const Importers& importers() {
  static const Importers table = [] {
    Importers all;
    for (auto* add : {add_math_ops, add_shape_ops, add_indexing_ops, add_window_ops, add_layer_ops,
                      add_quantized_ops})
      add(all);
    return all;
  }();
  return table;
}

template <class Names>
std::string listed(const Names& names) {
  std::string text;
  for (const std::string& name : names)
    text += fmt::format("{}{:.100}", text.empty() ? "" : ", ", name);
  return text;
}

void add_initializers(const OnnxModel& model, const std::shared_ptr<std::set<std::string>>& read,
                      OnnxScope& scope, TensorBuilder& make) {
  const auto mutex = std::make_shared<std::mutex>();
  for (const auto& entry : model.initializers) {
    const auto load = [=, source = model.source] {
      const auto& [name, tensor] = entry;
      if (!tensor.array)
        fail("{} has '{:.200}' only as packed weights: start from the ONNX file", source, name);
      const std::scoped_lock lock(*mutex);
      read->insert(name);
      return *tensor.array;
    };
    Tensor& value = scope.values[entry.first] =
        make.constant(entry.second.type.dtype, entry.second.shape, load, false);
    value.bits = entry.second.type.bits;
  }
}

// The initializers that nothing uses but as the data of a Gather.
std::set<std::string> tables_of(const OnnxModel& model) {
  auto tables = std::views::keys(model.initializers) | std::ranges::to<std::set>();
  for (const OnnxNode& node : model.nodes) {
    for (const std::string& input : node.inputs | std::views::drop(node.op == "Gather" ? 1 : 0))
      tables.erase(input);
  }
  return tables;
}

// The values that reach nothing but the weights of products or tables of embeddings, whatever the
// shapes.
std::set<std::string> weights_of(const OnnxModel& model) {
  static const std::map<std::string, size_t> weight_input = {{"Conv", 1},
                                                             {"MatMul", 1},
                                                             {"Gemm", 1},
                                                             {"MatMulInteger", 1},
                                                             {"QLinearConv", 3},
                                                             {"QLinearMatMul", 3},
                                                             {"com.microsoft.MatMulNBits", 1}};
  const std::set<std::string> tables = tables_of(model);
  std::set<std::string> weights;
  std::set<std::string> others(model.outputs.begin(), model.outputs.end());
  for (const OnnxNode& node : std::views::reverse(model.nodes)) {
    const bool makes_weights = node.outputs.size() == 1 && !others.contains(node.outputs.front());
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_table = tables.contains(node.inputs[i]);
      const bool is_weight =
          is_table ||
          (weight_input.contains(node.op) ? i == weight_input.at(node.op) : makes_weights);
      (is_weight ? weights : others).insert(node.inputs[i]);
    }
  }
  std::erase_if(weights, [&](const std::string& name) { return others.contains(name); });
  return weights;
}

ImportedGraph import_once(const OnnxModel& model, const Arrays& inputs,
                          const std::set<std::string>& constant_inputs, BuildLimits limits) {
  ImportedGraph result{
      {}, {}, constant_inputs, weights_of(model), std::make_shared<std::set<std::string>>()};
  TensorBuilder make(result.graph, limits);
  OnnxScope scope{model.opset};
  add_initializers(model, result.initializers_read, scope, make);
  for (const auto& [name, array] : inputs) {
    scope.varying.insert(name);
    scope.values[name] = constant_inputs.contains(name)
                             ? make.constant(array)
                             : make.input(name, array.dtype, array.shape);
  }
  for (const OnnxNode& node : model.nodes) {
    try {
      require(!node.outputs.empty(), "it has no output");
      const Call call(node, scope, make);
      call.set(0, importers().at(node.op)(call));
    } catch (const Error& error) {
      fail("{}, {} '{:.200}': {}", model.source, node.op, node.name, error.what());
    }
  }
  for (const std::string& name : model.outputs) {
    const auto found = scope.values.find(name);
    require(found != scope.values.end() && found->second.bits == 0,
            "{}: the output '{:.200}' is missing or unsupported", model.source, name);
    if (result.outputs.try_emplace(name, found->second.dtype, found->second.shape()).second)
      make.output(name, found->second);
  }
  result.graph.tidy();
  return result;
}

}  // namespace

void check_ops(const OnnxModel& model) {
  require(model.opset >= min_opset && model.opset <= max_opset,
          "{} has opset {}, which is unsupported: thinbit reads {} to {}, and "
          "onnx.version_converter changes it",
          model.source, model.opset, min_opset, max_opset);
  std::set<std::string> missing;
  for (const OnnxNode& node : model.nodes) {
    if (!importers().contains(node.op)) missing.insert(node.op);
  }
  require(missing.empty(), "{} has unsupported ops: {}", model.source, listed(missing));
}

Arrays checked_inputs(const OnnxModel& model, const Arrays& inputs) {
  std::vector<std::string> names;
  names.reserve(model.inputs.size());
  for (const OnnxInput& input : model.inputs) names.push_back(input.name);
  for (const auto& [name, array] : inputs) {
    if (!std::ranges::contains(names, name))
      fail("the model has no input '{:.100}'; it takes {}", name, listed(names));
  }
  Arrays checked;
  for (const auto& [name, dtype, shape] : model.inputs) {
    if (!inputs.contains(name))
      fail("the input '{:.100}' is missing; the model takes {}", name, listed(names));
    const Array& array = inputs.at(name);
    const auto fits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
    if (shape && !std::ranges::equal(*shape, array.shape, fits)) {
      fail("the input '{:.100}' must have the shape {}, where -1 is any size, and not {}", name,
           format_shape(*shape), format_shape(array.shape));
    }
    const Array converted = array.as(dtype);
    const bool is_kept =
        is_float(dtype) ? is_float(array.dtype)
                        : !is_float(array.dtype) &&
                              std::ranges::equal(converted.as(array.dtype).bytes(), array.bytes());
    require(is_kept, "the input '{:.100}' must be {}, and not {}", name, dtype_name(dtype),
            dtype_name(array.dtype));
    checked.emplace(name, converted);
  }
  return checked;
}

ImportedGraph import_onnx(const OnnxModel& model, const Arrays& inputs, BuildLimits limits) {
  check_ops(model);
  for (std::set<std::string> constant_inputs;;) {
    try {
      return import_once(model, inputs, constant_inputs, limits);
    } catch (const NeedsValues& needs) {
      constant_inputs.insert(needs.inputs.begin(), needs.inputs.end());
    }
  }
}

}  // namespace thinbit
