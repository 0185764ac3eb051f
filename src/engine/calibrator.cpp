#include "engine/calibrator.h"

#include <algorithm>

#include "base/error.h"
#include "ops/sliding.h"
#include "quantize/bias_correction.h"
#include "quantize/equalization.h"

namespace thinbit {
namespace {

// A smaller result costs little as floats, and its few numbers count for more.
constexpr int64_t least_rounded_rows = 512;

// Whether no layer rounds it, though all that use it could read bytes.
bool is_worth_rounding(const Node& result) {
  return result.type.rows.size >= least_rounded_rows &&
         std::ranges::all_of(result.users, [&](const Node* user) {
           const auto input = std::ranges::find(user->inputs, &result) - user->inputs.begin();
           return user->as<Operator>()->takes_bytes(input, result.type) &&
                  user->as<MaxPool>() == nullptr &&
                  (input > 0 || user->as<WeightedOp>() == nullptr);
         });
}

}  // namespace

Calibrator::Calibrator(const std::vector<Layer>& layers, const GraphPlan& plan, Clipping clipping)
    : clipping_(clipping) {
  for (const Layer& layer : layers) {
    if (!plan.layers.contains(layer.name) || layer.has_rounded_input) continue;
    Watched& watched = layers_[layer.name];
    watched.is_static = plan.layers.at(layer.name).is_static;
    watched.input = &values_[layer.node->inputs[0]];
    watched.input->watcher = layer.name;
    if (!layer.is_depthwise)
      watched.matrix = std::static_pointer_cast<const Constant>(layer.node->inputs[1]->op);
    if (!watched.is_static) continue;
    watched.input->has_grid = true;
    if (watched.matrix) watched.input->static_matrices.push_back(watched.matrix);
    if (!is_worth_rounding(*layer.node)) continue;
    watched.result = &values_[layer.node];
    watched.result->has_grid = true;
  }
}

void Calibrator::add(Value& value, const Buffer& buffer) const {
  if (!value.statistics) value.statistics.emplace(buffer.type.columns);
  require(value.statistics->channels() == buffer.type.columns,
          "its channels change from sample to sample");
  if (!is_second_round_) return value.statistics->add_range(buffer);
  if (value.has_grid) value.statistics->add_histogram(value.equalization, buffer);
}

void Calibrator::observe(const StepReport& step) {
  const auto layer = Layer::at(step.node);
  if (!layer || !layers_.contains(layer->name)) return;
  const Watched& watched = layers_.at(layer->name);
  const Buffer& input = step.binding.inputs[0];
  try {
    if (watched.input->watcher == layer->name && input.type.is_plain_f32())
      add(*watched.input, input);
    if (watched.result != nullptr && step.binding.result.type.is_plain_f32())
      add(*watched.result, step.binding.result);
  } catch (const Error& error) {
    fail("at the layer '{:.200}', {}", layer->name, error.what());
  }
}

bool Calibrator::start_second_round() {
  is_second_round_ = true;
  bool has_grids = false;
  for (auto& [node, value] : values_) {
    has_grids |= value.has_grid;
    // Anything but a matrix computes in floats, and pays nothing for scales by channel.
    if (value.statistics && !value.static_matrices.empty())
      value.equalization = best_equalization(*value.statistics, value.static_matrices);
  }
  return has_grids && clipping_ != Clipping::min_max;
}

void Calibrator::complete(const Layer& layer, LayerPlan& plan, ThreadPool& pool) const {
  const auto grid_of = [&](const Value* value) -> std::shared_ptr<const Grid> {
    if (!plan.is_static || value == nullptr || !value->statistics) return nullptr;
    return std::make_shared<Grid>(value->statistics->grid(value->equalization, clipping_));
  };
  const Watched watched = layers_.contains(layer.name) ? layers_.at(layer.name) : Watched{};
  plan.grid = grid_of(watched.input);
  plan.result_grid = plan.rounds_result ? grid_of(watched.result) : nullptr;
  require(plan.grid || !plan.is_static,
          "the layer '{:.200}' is quantized already, and cannot be static", layer.name);
  if (watched.matrix && watched.input->statistics && (plan.is_static || plan.format.is_integer())) {
    plan.bias_shift = bias_shift(*watched.matrix, plan, watched.input->statistics->means(), pool);
  }
}

}  // namespace thinbit
