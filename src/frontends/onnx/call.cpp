#include "frontends/onnx/call.h"

#include <algorithm>

namespace thinbit {

Tensor Call::operator[](size_t index) const {
  require(has(index), "input {} is missing", index);
  const auto found = scope.values.find(node.inputs[index]);
  require(found != scope.values.end(),
          "no earlier node gives its input '{:.200}'; a further output of an op may be unsupported",
          node.inputs[index]);
  return found->second;
}

std::vector<Tensor> Call::inputs() const {
  std::vector<Tensor> all;
  for (size_t i = 0; i < std::max<size_t>(node.inputs.size(), 1); ++i) all.push_back((*this)[i]);
  return all;
}

Tensor Call::constant(size_t index) const {
  Tensor x = (*this)[index];
  if (TensorBuilder::is_constant(x)) return x;
  std::set<std::string> labels;
  std::set<const Node*> seen = {x.node};
  for (std::vector<const Node*> pending = {x.node}; !pending.empty();) {
    const Node* const next = pending.back();
    pending.pop_back();
    if (const auto* input = next->as<Input>()) labels.insert(input->label);
    for (const Node* earlier : next->inputs) {
      if (seen.insert(earlier).second) pending.push_back(earlier);
    }
  }
  require(!labels.empty(), "input {} comes from a layer with weights, which is unsupported", index);
  throw NeedsValues{labels};
}

std::vector<int64_t> Call::integers(size_t index) const {
  const Array array = make.read(constant(index));
  require(!is_float(array.dtype), "input {} must be integers", index);
  const Array wide = array.as(DType::i64);
  return {wide.values<int64_t>().begin(), wide.values<int64_t>().end()};
}

std::vector<float> Call::floats(size_t index) const {
  const Array array = make.read(constant(index)).as(DType::f32);
  return {array.values<float>().begin(), array.values<float>().end()};
}

float Call::number(size_t index) const {
  const std::vector<float> values = floats(index);
  require(values.size() == 1, "input {} must be one number", index);
  return values.front();
}

std::vector<int64_t> Call::integers(size_t index, const char* attribute) const {
  return has(index) ? integers(index) : get<std::vector<int64_t>>(attribute, {});
}

void Call::set(size_t output, const Tensor& value) const {
  if (output >= node.outputs.size() || node.outputs[output].empty()) return;
  make.check_size(value.shape());
  const bool varies = std::ranges::any_of(
      node.inputs, [&](const std::string& name) { return scope.varying.contains(name); });
  if (varies) scope.varying.insert(node.outputs[output]);
  require(
      scope.values.emplace(node.outputs[output], varies ? make.as_varying(value) : value).second,
      "the name '{:.200}' is taken", node.outputs[output]);
}

Tensor along_axis(const Call& call, const Tensor& vector, const Tensor& x, int64_t axis) {
  Shape shape(x.rank() - axis, 1);
  shape.front() = x.shape()[axis];
  return call.make.reshape(vector, vector.count() == 1 ? Shape{} : shape);
}

}  // namespace thinbit
