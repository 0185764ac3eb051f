// An ONNX model as plain data. Only onnx_model.cpp knows protobuf.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tensor/array.h"

namespace thinbit {

// Integers of 4 and 2 bits take a byte each.
struct OnnxType {
  // From TensorProto.DataType. Throws for one that thinbit does not compute with.
  static OnnxType numbered(int64_t number);

  DType dtype = DType::f32;
  int bits = 0;  // If it is narrower than that.
};

struct OnnxTensor {
  OnnxType type;
  Shape shape;
  std::optional<Array> array;  // A .thinbit file has none where it has packed weights instead.
};

using OnnxAttribute = std::variant<std::monostate, int64_t, float, std::string,
                                   std::vector<int64_t>, std::vector<float>, OnnxTensor>;

struct OnnxNode {
  std::string op;  // After its domain and a dot, unless that is ONNX's own.
  std::string name;
  std::vector<std::string> inputs;  // An empty name is an optional one that is left out.
  std::vector<std::string> outputs;
  std::map<std::string, OnnxAttribute> attributes;
};

struct OnnxInput {
  std::string name;
  DType dtype = DType::f32;
  std::optional<Shape> shape;  // Sizes that the model leaves open are -1.
};

struct OnnxModel {
  // External data must lie in the file's folder or below it.
  static OnnxModel open(const std::filesystem::path& path);
  using Finder =
      std::function<std::optional<Array>(const std::string& name, const OnnxTensor& tensor)>;
  // `find` is asked for each initializer that has no data.
  static OnnxModel parse(std::string_view bytes, const std::string& source, const Finder& find);

  std::string source;  // For errors.
  std::vector<std::filesystem::path> files;
  int64_t opset = 0;
  std::vector<OnnxInput> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, OnnxTensor> initializers;
  std::vector<OnnxNode> nodes;
  std::string skeleton;  // The model's own bytes, without the data of its initializers.
};

}  // namespace thinbit
