// Turns ops on tensors of given shapes into the nodes of a graph. An op on constants runs at
// once.
#pragma once

#include <map>

#include "frontends/tensors/tensor.h"
#include "ops/formula.h"
#include "ops/literal.h"
#include "ops/reduction.h"

namespace thinbit {

struct BuildLimits {
  int64_t tensor_elements = int64_t{1} << 31;
  int64_t folded_bytes = int64_t{16} << 30;  // Of all that ops on constants make.
};

// What holds the numbers of a type.
Element element_for(DType dtype);

class TensorBuilder {
 public:
  TensorBuilder(Graph& target, BuildLimits limits) : graph(target), limits_(limits) {}

  // builder.cpp: the edges of the graph, and matrices.
  Tensor input(const std::string& label, DType dtype, const Shape& shape);
  // See Role::varies.
  Tensor constant(const Array& array, bool varies = true);
  Tensor constant(DType dtype, const Shape& shape, const Literal::Loader& load, bool varies,
                  std::optional<StoredCodes> codes = {});
  Tensor scalar(float value);
  void output(const std::string& label, const Tensor& x);

  static bool is_constant(const Tensor& x);
  static bool varies(const Tensor& x);
  Tensor as_varying(Tensor x);
  // Of a constant, in its own type.
  Array read(const Tensor& x);

  // The tensor with its axes in that order, as rows of so many columns.
  Node* matrix(const Tensor& x, const Axes& order, int64_t columns);
  // The other way round.
  Tensor tensor(Node* node, DType dtype, const Shape& shape, const Axes& order) const;
  Node* emit(const std::shared_ptr<const Operator>& op, const std::vector<Node*>& inputs);
  void check_size(const Shape& shape) const;

  // movement.cpp
  Tensor reshape(const Tensor& x, const Shape& shape);
  Tensor concat(std::vector<Tensor> parts, int64_t axis);
  // With a label, a large constant matrix is a table of embeddings.
  Tensor gather(const Tensor& x, const Tensor& indexes, int64_t axis,
                const std::string& label = "");

  // arithmetic.cpp. Operands broadcast as in NumPy.
  Tensor cast(const Tensor& x, DType dtype);
  Tensor binary(Operation operation, Tensor a, Tensor b);
  Tensor binary(Operation operation, const Tensor& a, float b) {
    return binary(operation, a, scalar(b));
  }
  template <class Function>
  Tensor formula(const char* name, DType dtype, std::vector<Tensor> inputs, Function function) {
    return apply(std::make_shared<Formula>(name, function), dtype, std::move(inputs));
  }
  // For an op that treats all elements alike.
  Tensor each(const std::shared_ptr<const Operator>& op, const Tensor& x);
  Tensor activate(Activation kind, const Tensor& x);
  // Keeps the axes, with a size of 1.
  Tensor reduce(Reduction kind, const Tensor& x, const Axes& axes);
  // For an op on rows, which these axes make up. The other inputs are rows too.
  Tensor along(const std::shared_ptr<const Operator>& op, const Tensor& x, const Axes& axes,
               const std::vector<Tensor>& others = {});

  // layers.cpp. A label names the weights, and must be unique.
  Tensor matmul(Tensor a, Tensor b, const std::string& label);
  // Images are [images, channels, height, width], and weights are constant.
  Tensor convolve(const Tensor& x, const Tensor& weights, const Window& window, int64_t groups,
                  const std::string& label);
  Tensor max_pool(const Tensor& x, const Window& window);

  Graph& graph;

 private:
  Tensor apply(const std::shared_ptr<const Formula>& op, DType dtype, std::vector<Tensor> inputs);
  Tensor held_in(Element element, Tensor x);
  Tensor integer_binary(Operation operation, const Tensor& a, const Tensor& b);
  Node* with_columns(Node* node, int64_t columns);
  Node* weight_matrix(const Tensor& weights, Part part, bool needs_exact_inputs,
                      const std::string& node, const std::string& label);
  Tensor batch_matmul(Tensor a, Tensor b);
  Tensor zeros(DType dtype, const Shape& shape);

  BuildLimits limits_;
  int64_t folded_bytes_ = 0;
  // So that all users of one matrix share its node.
  std::map<std::pair<const Node*, std::vector<int64_t>>, Node*> matrices_;
};

}  // namespace thinbit
