#include "engine/graph_program.h"

#include <algorithm>

#include "base/error.h"
#include "passes/passes.h"

namespace thinbit {
namespace {

constexpr size_t max_programs = 32;

DType dtype_of(const Buffer& buffer) {
  return buffer.type.element == Element::f32 ? DType::f32 : DType::i64;
}

}  // namespace

GraphProgram::GraphProgram(const GraphSource& source, const Arrays& inputs)
    : imported_(import_onnx(source.onnx, inputs, source.limits)) {
  for (const auto& [name, array] : inputs) {
    shapes_[name] = array.shape;
    if (imported_.constant_inputs.contains(name)) constant_inputs_.emplace(name, array);
  }
  Graph& graph = imported_.graph;
  raise_to_layers(graph);
  layers_ = layers_of(graph);
  source.plan.apply(graph);
  if (source.merges_layers) {
    merge_projections(graph);
    fuse_excitations(graph);
  }
  // A thread that keeps its rows from layer to layer gains more here than it loses by unpacking.
  lower(graph, [](const ProductShape&) { return Method{{}, {.part_tiles = 8}}; });

  std::vector<PackedTensor> others;
  for (const PackedTensor& tensor : tensors_of(graph)) {
    (tensor.constant->type.packing && !tensor.constant->role.varies ? matrices_ : others)
        .push_back(tensor);
  }
  Machine& machine = source.machine;
  source.weights.provide(matrices_, machine.pool, constants_);
  own_weights_.provide(others, machine.pool, constants_);
  executor_.emplace(Target{graph, constants_, machine.kernels, machine.pool}, Capacity{});
}

bool GraphProgram::fits(const Arrays& inputs) const {
  return std::ranges::all_of(inputs, [&](const auto& input) {
    const auto& [name, array] = input;
    return array.shape == shapes_.at(name) &&
           (!constant_inputs_.contains(name) ||
            std::ranges::equal(array.bytes(), constant_inputs_.at(name).bytes()));
  });
}

Arrays GraphProgram::run(const Arrays& inputs, const Observer& observe) {
  Executor& executor = executor_.value();
  for (const auto& [name, array] : inputs) {
    // The graph lacks an input that it does not use.
    if (const Buffer* buffer = executor.find_input(name))
      std::ranges::copy(array.as(dtype_of(*buffer)).bytes(), buffer->data);
  }
  observe ? executor.run({}, observe) : executor.run({});
  executor.check();

  Arrays outputs;
  for (const auto& [name, result] : imported_.outputs) {
    if (element_count(result.shape) == 0) {
      outputs.try_emplace(name, result.dtype, result.shape);
      continue;
    }
    const Buffer& buffer = executor.buffer(name);
    const Array array(dtype_of(buffer), result.shape);
    const int64_t bytes = buffer.type.row_bytes();
    for (int64_t row = 0; row < buffer.type.rows.size; ++row) {
      std::copy_n(buffer.row<std::byte>(row), bytes, array.writable() + row * bytes);
    }
    outputs.emplace(name, array.as(result.dtype));
  }
  return outputs;
}

GraphProgram& GraphRunner::program_for(const Arrays& inputs) {
  const auto found =
      std::ranges::find_if(programs_, [&](const auto& program) { return program->fits(inputs); });
  if (found != programs_.end()) return **found;
  if (programs_.size() == max_programs) programs_.erase(programs_.begin());
  return *programs_.emplace_back(std::make_unique<GraphProgram>(source_, inputs));
}

}  // namespace thinbit
