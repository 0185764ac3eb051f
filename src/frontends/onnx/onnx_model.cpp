#include "frontends/onnx/onnx_model.h"

#include <google/protobuf/stubs/logging.h>

#include "base/error.h"
#include "base/mapped_file.h"
#include "frontends/onnx/tensor_proto.h"

namespace thinbit {
namespace {

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

template <class Body>
auto within(const OnnxModel& model, const char* kind, const std::string& name, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    fail("{}, {} '{:.200}': {}", model.source, kind, name, error.what());
  }
}

OnnxAttribute attribute_in(const onnx::AttributeProto& proto, OnnxModel& model) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return proto.i();
    case onnx::AttributeProto::FLOAT:
      return proto.f();
    case onnx::AttributeProto::STRING:
      return proto.s();
    case onnx::AttributeProto::INTS:
      return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR: {
      OnnxTensor tensor = describe(proto.t());
      tensor.array = read_array(proto.t(), model.files);
      require(tensor.array.has_value(), "the attribute {:.80} has no data", proto.name());
      return tensor;
    }
    default:
      return {};
  }
}

OnnxNode node_in(onnx::NodeProto& proto, OnnxModel& model) {
  OnnxNode node{
      is_own_domain(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
      proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name(),
      {proto.input().begin(), proto.input().end()},
      {proto.output().begin(), proto.output().end()},
      {}};
  for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
    const OnnxAttribute& value = node.attributes[attribute.name()] =
        within(model, "node", node.name, [&] { return attribute_in(attribute, model); });
    // The skeleton must not depend on another file.
    const auto* tensor = std::get_if<OnnxTensor>(&value);
    if (tensor != nullptr && tensor->array && tensor->type.bits == 0 &&
        attribute.t().data_location() == onnx::TensorProto::EXTERNAL) {
      clear_data(*attribute.mutable_t());
      attribute.mutable_t()->set_raw_data(tensor->array->bytes().data(),
                                          tensor->array->bytes().size());
    }
  }
  return node;
}

OnnxInput input_in(const onnx::ValueInfoProto& proto) {
  require(proto.type().has_tensor_type(), "inputs that are not tensors are unsupported");
  const auto& tensor = proto.type().tensor_type();
  const OnnxType type = OnnxType::numbered(tensor.elem_type());
  require(type.bits == 0, "inputs of {} bits are unsupported", type.bits);
  if (!tensor.has_shape()) return {proto.name(), type.dtype, std::nullopt};
  Shape shape;
  for (const auto& size : tensor.shape().dim())
    shape.push_back(size.has_dim_value() ? std::max<int64_t>(size.dim_value(), -1) : -1);
  return {proto.name(), type.dtype, shape};
}

OnnxModel read_model(std::string_view bytes, OnnxModel model, const OnnxModel::Finder& find) {
  const google::protobuf::LogSilencer quiet;
  onnx::ModelProto proto;
  require(bytes.size() <= INT32_MAX &&
              proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
              proto.has_graph(),
          "{} is not a whole ONNX model", model.source);
  for (const auto& opset : proto.opset_import()) {
    if (is_own_domain(opset.domain())) model.opset = opset.version();
  }
  onnx::GraphProto& graph = *proto.mutable_graph();
  require(graph.sparse_initializer_size() == 0, "{}: sparse initializers are unsupported",
          model.source);
  for (onnx::TensorProto& initializer : *graph.mutable_initializer()) {
    within(model, "tensor", initializer.name(), [&] {
      OnnxTensor& tensor = model.initializers[initializer.name()] = describe(initializer);
      tensor.array = read_array(initializer, model.files);
      if (!tensor.array) tensor.array = find(initializer.name(), tensor);
    });
    clear_data(initializer);
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    // Old files list their initializers as inputs too.
    if (model.initializers.contains(input.name())) continue;
    model.inputs.push_back(within(model, "input", input.name(), [&] { return input_in(input); }));
  }
  for (const onnx::ValueInfoProto& output : graph.output()) model.outputs.push_back(output.name());
  require(!model.outputs.empty(), "{} has no outputs", model.source);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    model.nodes.push_back(node_in(node, model));
    // Exporters leave the paths of their source files here.
    node.clear_doc_string();
    node.mutable_unknown_fields()->DeleteByNumber(9);
  }
  graph.clear_value_info();
  model.skeleton = proto.SerializeAsString();
  return model;
}

}  // namespace

OnnxModel OnnxModel::open(const std::filesystem::path& path) {
  const MappedFile file(path);
  OnnxModel model;
  model.source = path.string();
  model.files = {path};
  return read_model({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()},
                    std::move(model),
                    [](const std::string&, const OnnxTensor&) -> std::optional<Array> {
                      fail("it has no data");
                    });
}

OnnxModel OnnxModel::parse(std::string_view bytes, const std::string& source, const Finder& find) {
  OnnxModel model;
  model.source = source;
  return read_model(bytes, std::move(model), find);
}

}  // namespace thinbit
