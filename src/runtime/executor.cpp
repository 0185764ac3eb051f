#include "runtime/executor.h"

#include "base/sizes.h"
#include "base/stopwatch.h"
#include "ops/causal_conv.h"
#include "ops/literal.h"

namespace thinbit {

void OpTotals::operator+=(const OpTotals& more) {
  seconds += more.seconds;
  cost += more.cost;
}

Executor::Executor(const Target& target, Capacity capacity) : pool_(target.pool) {
  const MemoryPlan plan = plan_memory(target.graph, capacity);
  arena_ = Pages(plan.arena_bytes);
  state_shape_.block_bytes = plan.block_bytes;

  std::unordered_map<const Node*, Buffer> buffers;
  for (const Node* node : target.graph.nodes()) {
    const Operator& op = *node->as<Operator>();
    Binding binding{&target.kernels, pool_.threads(), {}, {}, &fault_};
    for (const Node* input : node->inputs) binding.inputs.push_back(buffers.at(input));

    Buffer& buffer = buffers[node];
    if (const auto* literal = node->as<Literal>()) {
      buffer.data = literal->array().writable();
      buffer.stride = node->type.row_bytes();
    } else if (const auto* constant = node->as<Constant>()) {
      for (const Phase phase : phases) {
        buffer.panels[phase] = target.constants.at(constant->tensor_name(phase));
      }
      // No step writes to an input.
      if (!node->type.packing) buffer.data = const_cast<std::byte*>(buffer.panels.front());
    } else if (const auto offset = op.view_offset()) {
      buffer = binding.inputs[0];
      buffer.data += *offset;
      if (op.needs_dense(0, node->inputs[0]->type)) buffer.stride = node->type.row_bytes();
    } else if (node->as<State>() != nullptr) {
      buffer.block_offset = plan.placements.at(node).offset;
    } else {
      buffer.data = arena_.data() + plan.placements.at(node).offset;
      buffer.stride = plan.placements.at(node).stride;
    }
    buffer.type = node->type;
    if (const auto* input = node->as<Input>()) inputs_[input->label] = buffer;
    if (const auto* output = node->as<Output>()) outputs_[output->label] = buffer;
    has_two_phases_ |= node->type.depends_on_phase();
    if (node->as<CausalConv>() != nullptr) state_shape_.cut_unit = block_tokens;

    binding.result = buffer;
    if (auto step = op.bind(binding)) {
      scratch_bytes_ = std::max(scratch_bytes_, round_up(step->scratch_bytes(), 4096));
      steps_.push_back(std::move(step));
      bound_.push_back({node, std::move(binding)});
    }
  }
  scratch_ = Pages(scratch_bytes_ * pool_.threads());
  stages_.reserve(steps_.size());
  stage_tasks_.reserve(steps_.size());
}

void Executor::run(const Batch& batch) noexcept {
  batch_ = &batch;
  run_steps(0, steps_.size());
}

void Executor::run(const Batch& batch, const std::function<void(const StepReport&)>& observe) {
  batch_ = &batch;
  for (size_t step = 0; step < steps_.size(); ++step) {
    const Stopwatch clock;
    run_steps(step, step + 1);
    const double seconds = clock.seconds();
    observe({*bound_[step].first, bound_[step].second, {seconds, steps_[step]->cost(batch)}});
  }
}

void Executor::run(const Batch& batch, Profile& profile) {
  run(batch, [&](const StepReport& step) { profile[title_of(*step.node.op)] += step.totals; });
}

void Executor::run_steps(size_t first, size_t end) noexcept {
  stages_.clear();
  stage_tasks_.clear();
  for (size_t step = first; step < end; ++step) {
    const int tasks = steps_[step]->plan(*batch_);
    bytes_read_ += steps_[step]->cost(*batch_).bytes;
    if (tasks == 1 && !stages_.empty() && stage_tasks_.back() == 1 &&
        stages_.back().end_step == step) {
      ++stages_.back().end_step;
    } else if (tasks > 0) {
      stages_.push_back({step, step + 1});
      stage_tasks_.push_back(tasks);
    }
  }
  pool_.run(stage_tasks_, *this);
}

void Executor::run(int stage, int task, int thread) noexcept {
  for (size_t step = stages_[stage].first_step; step < stages_[stage].end_step; ++step) {
    steps_[step]->run(*batch_, task, scratch_.data() + thread * scratch_bytes_);
  }
}

}  // namespace thinbit
