// ONNX models, which are imported and then run.
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "engine/graph_program.h"
#include "fuzz/targets.h"

namespace thinbit::fuzzing {
namespace {

constexpr BuildLimits limits{.tensor_elements = 1 << 14, .folded_bytes = 1 << 24};

void read_onnx(std::string_view input) {
  static Machine machine({.threads = 1, .isa = ""});
  const OnnxModel onnx = OnnxModel::open(scratch().write("fuzzed.onnx", std::string(input)));
  Arrays inputs;
  for (const OnnxInput& declared : onnx.inputs) {
    Shape shape = declared.shape.value_or(Shape{});
    std::ranges::replace(shape, -1, 2);
    require(element_count(shape) <= limits.tensor_elements, "an input is too large");
    inputs.try_emplace(declared.name, declared.dtype, shape);
  }
  const GraphPlan plan;
  WeightStore weights;
  const Arrays checked = checked_inputs(onnx, inputs);
  GraphProgram({onnx, plan, weights, machine, true, limits}, checked).run(checked);
}

// In protobuf's text form, a change keeps the rest of a model as it is.
std::string from_text(std::string_view text) {
  const google::protobuf::LogSilencer quiet;
  google::protobuf::TextFormat::Parser parser;
  parser.SetRecursionLimit(32);
  onnx::ModelProto model;
  require(parser.ParseFromString(std::string(text), &model), "it is no model");
  return model.SerializeAsString();
}

void read_text(std::string_view input) { read_onnx(from_text(input)); }

// Each node reads the one before it, and then its constants.
class Chain {
 public:
  explicit Chain(const Shape& shape) {
    text_ = "input { name: 'a' type { tensor_type { elem_type: 1 shape {";
    for (const int64_t size : shape) text_ += fmt::format(" dim {{ dim_value: {} }}", size);
    text_ += " } } } }\n";
  }

  Chain& add(const char* op, const std::vector<std::string>& others = {},
             const std::string& attributes = "") {
    std::string inputs = fmt::format("'{}'", last_);
    for (const std::string& other : others) {
      const std::string name = other.size() > 1 ? fmt::format("c{}", text_.size()) : other;
      if (other.size() > 1) text_ += fmt::format("initializer {{ name: '{}' {} }}\n", name, other);
      inputs += ", '" + name + "'";
    }
    text_ += fmt::format("node {{ op_type: '{}' input: [{}] output: '{}' {} }}\n", op, inputs,
                         ++last_, attributes);
    return *this;
  }

  std::string text() const {
    return fmt::format(
        "ir_version: 8 opset_import {{ version: 23 }} graph {{\n{}output {{ name: '{}' }} }}",
        text_, last_);
  }

 private:
  std::string text_;
  char last_ = 'a';
};

std::string ones(const Shape& shape, int type = 1) {
  return fmt::format("data_type: {} dims: {} {}: {}", type, format_shape(shape),
                     type == 1 ? "float_data" : "int32_data",
                     format_shape(Shape(element_count(shape), 1)));
}
std::string list(const Shape& values) {
  return fmt::format("data_type: 7 dims: {} int64_data: {}", values.size(), format_shape(values));
}
std::string ints(const char* name, const Shape& values) {
  return fmt::format("attribute {{ name: '{}' type: INTS ints: {} }}", name, format_shape(values));
}
std::string integer(const char* name, int value) {
  return fmt::format("attribute {{ name: '{}' type: INT i: {} }}", name, value);
}

Inputs text_seeds() {
  const std::string window =
      ints("kernel_shape", {3, 3}) + ints("pads", {1, 1, 1, 1}) + ints("strides", {2, 1});
  return {Chain({1, 2, 6, 5})
              .add("Conv", {ones({4, 1, 3, 3}), ones({4})},
                   window + integer("group", 2) + ints("dilations", {1, 2}))
              .add("Sigmoid")
              .add("Mul", {"b"})
              .add("Pad", {list({0, 0, 1, -1, 0, 0, 2, 1})})
              .add("MaxPool", {}, window + integer("ceil_mode", 1))
              .add("AveragePool", {}, window)
              .add("Resize", {"", "", list({1, 4, 4, 6})})
              .add("SpaceToDepth", {}, integer("blocksize", 2))
              .add("ReduceMean", {list({2, 3})})
              .add("Flatten")
              .add("Gemm", {ones({3, 16})}, integer("transB", 1))
              .text(),
          Chain({2, 3, 4})
              .add("LayerNormalization", {ones({4})})
              .add("MatMul", {ones({4, 4})})
              .add("Attention", {"b", "a"}, integer("q_num_heads", 2) + integer("kv_num_heads", 2))
              .add("Transpose", {}, ints("perm", {2, 0, 1}))
              .add("Reshape", {list({0, -1})})
              .add("Slice", {list({3}), list({0}), list({1}), list({-2})})
              .add("Concat", {"g"}, integer("axis", 0))
              .add("Gather", {list({1, -1})})
              .add("Tile", {list({2, 3})})
              .add("Unsqueeze", {list({1})})
              .add("Expand", {list({2, 1})})
              .add("Softmax")
              .add("ArgMax", {}, integer("axis", 1))
              .add("CumSum", {list({0})})
              .add("GatherElements", {"o"})
              .text(),
          Chain({1, 2, 3, 3})
              .add("QuantizeLinear", {ones({}), ones({}, 2)})
              .add("QLinearConv", {ones({}), ones({}, 2), ones({2, 2, 1, 1}, 3), ones({2}),
                                   ones({2}, 3), ones({}), ones({}, 2)})
              .add("MatMulInteger", {ones({3, 2}, 3)})
              .add("Cast", {}, integer("to", 1))
              .text()};
}

Inputs onnx_seeds() {
  Inputs seeds = text_seeds();
  for (std::string& seed : seeds) seed = from_text(seed);
  return seeds;
}

}  // namespace

FuzzTarget onnx_target() { return {{{read_onnx, onnx_seeds}, {read_text, text_seeds}}}; }

}  // namespace thinbit::fuzzing
