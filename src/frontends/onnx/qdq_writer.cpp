#include "frontends/onnx/qdq_writer.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "tensor/view.h"

namespace thinbit {
namespace {

constexpr int64_t first_opset_with_axis = 13;

int weight_input(const OnnxNode& node) { return node.op == "Gather" ? 0 : 1; }

// The axes of a node's weights, in the order of the layer's channels and then its inputs.
Axes weight_order(const OnnxNode& node, const Shape& shape) {
  if (node.op == "Conv") return shape.size() == 4 ? Axes{0, 2, 3, 1} : Axes{0, 2, 1};
  const auto flag = node.attributes.find("transB");
  const bool is_transposed =
      node.op == "Gemm" && flag != node.attributes.end() && std::get<int64_t>(flag->second) != 0;
  return is_transposed || node.op == "Gather" ? Axes{0, 1} : Axes{1, 0};
}

class Writer {
 public:
  Writer(const OnnxModel& model, onnx::GraphProto& graph) : model_(model), graph_(graph) {}

  void add_layer(const OnnxNode& node, onnx::NodeProto proto, const ExportedLayer& layer) {
    const int input = weight_input(node);
    const Shape& shape = model_.initializers.at(node.inputs[input]).shape;
    // Numbers for each channel of a convolution's input or output.
    const auto by_channel = [&](const std::vector<float>& values) {
      Shape spread(node.op == "Conv" ? shape.size() - 1 : 1, 1);
      spread.front() = std::ssize(values);
      return constant(Array::of(spread, values), onnx::TensorProto::FLOAT);
    };
    const float unit = layer.grid ? std::ranges::max(layer.grid->scales) : 1;
    if (layer.grid) proto.set_input(0, rounded_input(node.inputs[0], layer, unit, by_channel));
    if (!layer.weights.empty())
      proto.set_input(input, weights(layer, unit, shape, weight_order(node, shape)));
    if (!layer.bias_shift.empty()) proto.set_output(0, new_name());
    *graph_.add_node() = proto;
    if (!layer.bias_shift.empty())
      add("Add", {proto.output(0), by_channel(layer.bias_shift)}).set_output(0, node.outputs[0]);
  }

 private:
  std::string new_name() { return fmt::format("thinbit:{}", count_++); }

  onnx::NodeProto& add(const char* op, std::initializer_list<std::string> inputs) {
    onnx::NodeProto& node = *graph_.add_node();
    node.set_op_type(op);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(new_name());
    return node;
  }

  std::string constant(const Array& array, onnx::TensorProto::DataType type) {
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(new_name());
    tensor.set_data_type(type);
    for (const int64_t size : array.shape) tensor.add_dims(size);
    tensor.set_raw_data(array.bytes().data(), array.bytes().size());
    return tensor.name();
  }

  // Runtimes want one scale and zero point, so the channels' own are applied around the rounding.
  template <class ByChannel>
  std::string rounded_input(std::string x, const ExportedLayer& layer, float unit,
                            ByChannel by_channel) {
    const Grid& grid = *layer.grid;
    std::vector<float> factors;
    std::vector<float> shifts;
    for (int64_t i = 0; i < grid.channels(); ++i) {
      factors.push_back(unit / grid.scales[i]);
      shifts.push_back((grid.zeros[i] - grid.zeros.front()) * unit);
    }
    const bool has_factors = std::ranges::count(factors, 1) < grid.channels();
    const std::string shift =
        std::ranges::count(shifts, 0) < grid.channels() ? by_channel(shifts) : "";
    const std::string scale =
        constant(Array::of({}, std::span(&unit, 1)), onnx::TensorProto::FLOAT);
    const std::string zero = constant(Array::of({}, std::span(grid.zeros).first(1)).as(DType::u8),
                                      onnx::TensorProto::UINT8);
    if (has_factors) x = add("Mul", {x, by_channel(factors)}).output(0);
    if (!shift.empty()) x = add("Add", {x, shift}).output(0);
    x = add("DequantizeLinear", {add("QuantizeLinear", {x, scale, zero}).output(0), scale, zero})
            .output(0);
    if (!shift.empty()) x = add("Sub", {x, shift}).output(0);
    return has_factors && layer.weights.empty() ? add("Div", {x, by_channel(factors)}).output(0)
                                                : x;
  }

  std::string weights(const ExportedLayer& layer, float unit, const Shape& shape,
                      const Axes& order) {
    const View view = View::dense(shape).permuted(order);
    const int64_t channels = view.shape[0];
    const int64_t inputs = view.count() / channels;
    const Array values(DType::f32, shape);
    std::vector<float> scales(channels, 1);
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto row = std::span(layer.weights).subspan(channel * inputs, inputs);
      const float peak = std::abs(std::ranges::max(row, {}, [](float x) { return std::abs(x); }));
      const float step = layer.steps.empty() ? peak / 127 : std::abs(layer.steps[channel]);
      if (peak > 0) scales[channel] = step / unit;
      for (int64_t i = 0; i < inputs && peak > 0; ++i) {
        values.writable<float>()[view.offset_of(channel * inputs + i)] =
            layer.rounds_weights ? std::min(std::nearbyint(row[i] / step), 127.0F) : row[i];
      }
    }
    if (!layer.rounds_weights) return constant(values, onnx::TensorProto::FLOAT);
    const std::string codes = constant(values.as(DType::i8), onnx::TensorProto::INT8);
    if (model_.opset < first_opset_with_axis) {
      Shape spread(shape.size(), 1);
      spread[order[0]] = channels;
      const std::string one = constant(Array::of({}, std::array{1.0F}), onnx::TensorProto::FLOAT);
      return add("Mul", {add("DequantizeLinear", {codes, one}).output(0),
                         constant(Array::of(spread, scales), onnx::TensorProto::FLOAT)})
          .output(0);
    }
    onnx::NodeProto& node =
        add("DequantizeLinear",
            {codes, constant(Array::of({channels}, scales), onnx::TensorProto::FLOAT),
             constant(Array(DType::i8, {channels}), onnx::TensorProto::INT8)});
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name("axis");
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(order[0]);
    return node.output(0);
  }

  const OnnxModel& model_;
  onnx::GraphProto& graph_;
  int64_t count_ = 0;
};

}  // namespace

std::string write_qdq(const OnnxModel& model, const std::map<std::string, ExportedLayer>& layers) {
  onnx::ModelProto proto;
  require(proto.ParseFromString(model.skeleton), "{} is not a whole ONNX model", model.source);
  onnx::GraphProto& graph = *proto.mutable_graph();
  const onnx::GraphProto old = graph;
  graph.clear_node();
  graph.clear_initializer();
  Writer writer(model, graph);
  for (int i = 0; i < old.node_size(); ++i) {
    const OnnxNode& node = model.nodes[i];
    const auto layer = layers.find(node.outputs.at(0));
    const bool has_weights =
        node.op == "Conv" || node.op == "Gemm" || node.op == "MatMul" || node.op == "Gather";
    const auto weights = has_weights ? model.initializers.find(node.inputs.at(weight_input(node)))
                                     : model.initializers.end();
    if (layer != layers.end() && weights != model.initializers.end() &&
        weights->second.type.dtype == DType::f32 && weights->second.shape.size() > 1) {
      writer.add_layer(node, old.node(i), layer->second);
    } else {
      *graph.add_node() = old.node(i);
    }
  }

  std::set<std::string> used(model.outputs.begin(), model.outputs.end());
  for (const onnx::NodeProto& node : graph.node())
    used.insert(node.input().begin(), node.input().end());
  for (const onnx::TensorProto& bare : old.initializer()) {
    if (!used.contains(bare.name())) continue;
    const OnnxTensor& tensor = model.initializers.at(bare.name());
    if (!tensor.array)
      fail("{} has '{:.200}' only as packed weights: start from the ONNX file", model.source,
           bare.name());
    require(tensor.type.bits == 0, "{} is quantized already", model.source);
    (*graph.add_initializer() = bare)
        .set_raw_data(tensor.array->bytes().data(), tensor.array->bytes().size());
  }
  graph.clear_input();
  for (const onnx::ValueInfoProto& input : old.input()) {
    if (!model.initializers.contains(input.name())) *graph.add_input() = input;
  }
  // Before version 4, each initializer had to be an input too.
  proto.set_ir_version(std::max<int64_t>(proto.ir_version(), 4));
  require(proto.ByteSizeLong() <= INT32_MAX, "an ONNX file holds at most 2 GiB");
  return proto.SerializeAsString();
}

}  // namespace thinbit
