// One ONNX node, as the function that imports it sees it.
#pragma once

#include <map>
#include <set>

#include "base/error.h"
#include "frontends/onnx/onnx_model.h"
#include "frontends/tensors/builder.h"

namespace thinbit {

// Thrown where an op needs a constant, and has a value that depends on these inputs of the model.
struct NeedsValues {
  std::set<std::string> inputs;
};

// One constant scale and zero point, for bytes that count from the lowest code.
struct Rounding {
  float scale;
  int64_t zero;
};

struct OnnxScope {
  int64_t opset;
  std::map<std::string, Tensor> values = {};
  std::map<const Node*, Rounding> roundings = {};  // Of the results of QuantizeLinear.
  std::set<std::string> varying = {};  // The values that follow from the inputs or their shapes.
};

class Call {
 public:
  Call(const OnnxNode& onnx_node, OnnxScope& onnx_scope, TensorBuilder& builder)
      : node(onnx_node), scope(onnx_scope), make(builder) {}

  bool has(size_t index) const { return index < node.inputs.size() && !node.inputs[index].empty(); }
  Tensor operator[](size_t index) const;
  std::vector<Tensor> inputs() const;
  Tensor constant(size_t index) const;
  std::vector<int64_t> integers(size_t index) const;
  std::vector<float> floats(size_t index) const;
  float number(size_t index) const;
  // From the input in newer opsets, or the attribute in older ones. Empty if there is neither.
  std::vector<int64_t> integers(size_t index, const char* attribute) const;

  template <class T>
  T get(const char* attribute, const T& otherwise) const {
    const auto found = node.attributes.find(attribute);
    if (found == node.attributes.end()) return otherwise;
    require(std::holds_alternative<T>(found->second), "the attribute {} has the wrong type",
            attribute);
    return std::get<T>(found->second);
  }
  int64_t integer(const char* attribute, int64_t otherwise = 0) const {
    return get(attribute, otherwise);
  }
  std::string text(const char* attribute, const char* otherwise) const {
    return get<std::string>(attribute, otherwise);
  }
  // Throws unless it is 0 or missing.
  void refuse(const char* attribute) const {
    require(integer(attribute) == 0, "{} is unsupported", attribute);
  }

  // For its weights.
  const std::string& label() const { return node.outputs.front(); }
  void set(size_t output, const Tensor& value) const;

  const OnnxNode& node;
  OnnxScope& scope;
  TensorBuilder& make;
};

// Returns the first output, and sets any others.
using Importer = std::function<Tensor(const Call&)>;
using Importers = std::map<std::string, Importer>;

void add_math_ops(Importers& table);
void add_shape_ops(Importers& table);
void add_indexing_ops(Importers& table);
void add_window_ops(Importers& table);
void add_layer_ops(Importers& table);
void add_quantized_ops(Importers& table);

Tensor resize(const Call& call);
Tensor attention(const Call& call);
// For the quantized forms of Conv.
Tensor convolve(const Call& call, const Tensor& x, const Tensor& weights);
// A vector, shaped to broadcast along that axis of x.
Tensor along_axis(const Call& call, const Tensor& vector, const Tensor& x, int64_t axis);

}  // namespace thinbit
