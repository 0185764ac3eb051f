#include "frontends/tensors/builder.h"

#include <algorithm>

#include "base/pages.h"
#include "base/sizes.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace thinbit {
namespace {

DType dtype_of(Element element) { return element == Element::f32 ? DType::f32 : DType::i64; }

Type matrix_type(DType dtype, const Shape& shape) {
  const int64_t columns = shape.empty() ? 1 : shape.back();
  return {element_for(dtype), {Symbol::none, element_count(shape) / columns}, columns};
}

// With the kernels that every CPU has, so that a constant is the same everywhere.
Array compute(const Node& node) {
  const Array result(dtype_of(node.type.element), {node.type.count()});
  Fault fault;
  Binding binding{available_kernels().front(),
                  1,
                  {},
                  {node.type, result.writable(), node.type.row_bytes()},
                  &fault};
  for (const Node* input : node.inputs) {
    binding.inputs.push_back(
        {input->type, input->as<Literal>()->array().writable(), input->type.row_bytes()});
  }
  if (const auto step = node.as<Operator>()->bind(binding)) {
    const Pages scratch(step->scratch_bytes());
    for (int task = 0, tasks = step->plan({}); task < tasks; ++task)
      step->run({}, task, scratch.data());
  }
  fault.check();
  return result;
}

// Whether a view has just some columns of all the rows of a matrix.
bool is_column_run(const View& view, const Type& type, int64_t columns) {
  const View run{{type.rows.size, columns}, {type.columns, 1}, view.offset};
  return type.is_plain_f32() && view.offset + columns <= type.columns && run.collapsed() == view;
}

}  // namespace

Element element_for(DType dtype) {
  return is_float(dtype) || dtype_size(dtype) <= 2 ? Element::f32 : Element::i64;
}

void TensorBuilder::check_size(const Shape& shape) const {
  require(std::ssize(shape) <= max_rank, "a tensor has at most {} axes", max_rank);
  // The other sizes of an empty tensor are bounded too, so that no product of them overflows.
  int64_t count = 1;
  for (const int64_t size : shape) count = checked_multiply(count, size == 0 ? 1 : size);
  if (element_count(shape) < 0 || count > limits_.tensor_elements) {
    fail("{} is more than the {} elements that a tensor may have", format_shape(shape),
         limits_.tensor_elements);
  }
}

Tensor TensorBuilder::tensor(Node* node, DType dtype, const Shape& shape, const Axes& order) const {
  check_size(shape);
  const Shape ordered = View::dense(shape).permuted(order).shape;
  return {node, View::dense(ordered).permuted(inverse_of(order)), dtype};
}

Tensor TensorBuilder::input(const std::string& label, DType dtype, const Shape& shape) {
  Tensor x = tensor(nullptr, dtype, shape, all_axes(std::ssize(shape)));
  if (x.count() > 0) x.node = graph.make<Input>({}, label, matrix_type(dtype, shape));
  return x;
}

Tensor TensorBuilder::constant(DType dtype, const Shape& shape, const Literal::Loader& load,
                               bool varies, std::optional<StoredCodes> codes) {
  Tensor x = tensor(nullptr, dtype, shape, all_axes(std::ssize(shape)));
  if (x.count() == 0) return x;
  const Type type = matrix_type(dtype, shape);
  x.node = graph.make<Literal>(
      {}, type, [load, held = dtype_of(type.element)] { return load().as(held); }, varies,
      std::move(codes));
  return x;
}

Tensor TensorBuilder::constant(const Array& array, bool varies) {
  return constant(array.dtype, array.shape, [array] { return array; }, varies);
}

Tensor TensorBuilder::scalar(float value) {
  return constant(Array::of({}, std::span(&value, 1)), false);
}

Tensor TensorBuilder::zeros(DType dtype, const Shape& shape) {
  check_size(shape);
  return element_count(shape) == 0 ? constant(Array(dtype, shape))
                                   : constant(Array(dtype, {})).expanded(shape);
}

void TensorBuilder::output(const std::string& label, const Tensor& x) {
  if (x.count() == 0) return;
  const bool is_whole = x.view.is_dense() && x.count() == x.node->type.count();
  const int64_t columns = is_whole ? x.node->type.columns : matrix_type(x.dtype, x.shape()).columns;
  graph.add_root(graph.make<Output>({matrix(x, all_axes(x.rank()), columns)}, label));
}

bool TensorBuilder::is_constant(const Tensor& x) {
  return x.count() == 0 || x.node->as<Literal>() != nullptr;
}

bool TensorBuilder::varies(const Tensor& x) {
  return !is_constant(x) || (x.count() > 0 && x.node->as<Literal>()->role.varies);
}

Tensor TensorBuilder::as_varying(Tensor x) {
  if (x.count() == 0 || varies(x)) return x;
  const auto literal = std::static_pointer_cast<const Literal>(x.node->op);
  x.node = graph.make<Literal>(
      {}, literal->type, [literal] { return literal->array(); }, true, literal->codes);
  return x;
}

Array TensorBuilder::read(const Tensor& x) {
  if (x.count() == 0) return {x.dtype, x.shape()};
  Array array = matrix(x, all_axes(x.rank()), x.count())->as<Literal>()->array().as(x.dtype);
  array.shape = x.shape();
  return array;
}

Node* TensorBuilder::emit(const std::shared_ptr<const Operator>& op,
                          const std::vector<Node*>& inputs) {
  Node* node = graph.add(op, inputs);
  check_size({node->type.rows.size, node->type.columns});
  if (!std::ranges::all_of(inputs,
                           [](const Node* input) { return input->as<Literal>() != nullptr; }))
    return node;
  folded_bytes_ += node->type.count() * node->type.element_bytes();
  require(folded_bytes_ <= limits_.folded_bytes, "the ops on constants make more than {} bytes",
          limits_.folded_bytes);
  const auto varies = [](const Node* input) { return input->as<Literal>()->role.varies; };
  return make_literal(graph, compute(*node), node->type.columns,
                      std::ranges::any_of(inputs, varies));
}

Node* TensorBuilder::with_columns(Node* node, int64_t columns) {
  if (node->type.columns == columns) return node;
  const auto literal = std::dynamic_pointer_cast<const Literal>(node->op);
  if (!literal) return graph.make<Reshape>({node}, columns);
  const Type type{node->type.element, {Symbol::none, node->type.count() / columns}, columns};
  return graph.make<Literal>(
      {}, type, [literal] { return literal->array(); }, literal->role.varies);
}

Node* TensorBuilder::matrix(const Tensor& x, const Axes& order, int64_t columns) {
  check_size(x.shape());
  const View view = x.view.permuted(order).collapsed();
  std::vector<int64_t> key = {columns, view.offset};
  for (const Shape& part : {view.shape, view.strides})
    key.insert(key.end(), part.begin(), part.end());
  Node*& node = matrices_[{x.node, key}];
  if (node != nullptr) return node;
  if (view.is_dense() && view.count() == x.node->type.count())
    return node = with_columns(x.node, columns);
  if (!is_constant(x) && is_column_run(view, x.node->type, columns)) {
    return node = graph.make<Slice>({x.node}, view.offset, columns);
  }
  return node = emit(std::make_shared<Copy>(view, columns), {x.node});
}

}  // namespace thinbit
