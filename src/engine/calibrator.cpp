#include "engine/calibrator.h"

#include <algorithm>

#include "base/error.h"
#include "base/sizes.h"
#include "ops/sliding.h"
#include "quantize/calibrated_rounding.h"
#include "quantize/equalization.h"
#include "quantize/grid_weights.h"

namespace thinbit {
namespace {

// A smaller result costs little as floats, and its few numbers count for more.
constexpr int64_t least_rounded_rows = 512;

// Spans of any length took a tenth more off the error of ResNet-18, for four times the memory.
constexpr int64_t max_span = 1024;
constexpr int64_t moment_rows = 256;  // Of each sample.

bool rounds_weights(const Layer& layer, const LayerPlan& plan) {
  if (layer.is_depthwise) return false;
  if (plan.is_static) return layer.inputs <= max_grid_inputs;
  return plan.format.is_integer() &&
         plan.format.storage() != layer.role.stored.value_or(Packing{}).front().storage();
}

// So that the memory of the moments grows no faster than that of the weights.
int64_t span_for(const Layer& layer) {
  return std::min(round_up(4 * layer.channels, max_group), max_span);
}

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

Calibrator::Calibrator(const std::vector<Layer>& layers, const GraphPlan& plan, Clipping clipping,
                       const Workers& workers)
    : clipping_(clipping), workers_(workers) {
  for (const Layer& layer : layers) {
    if (!plan.layers.contains(layer.name) || layer.has_rounded_input || layer.is_table()) continue;
    Watched& watched = layers_[layer.name];
    watched.is_static = plan.layers.at(layer.name).is_static;
    watched.input = &values_[layer.node->inputs[0]];
    watched.input->watcher = layer.name;
    if (!layer.is_depthwise)
      watched.matrix = std::static_pointer_cast<const Constant>(layer.node->inputs[1]->op);
    if (rounds_weights(layer, plan.layers.at(layer.name))) {
      auto& moments = layer.window ? watched.moments : watched.input->moments;
      watched.adds_moments = !moments;
      if (!moments) moments = std::make_shared<InputMoments>(layer.inputs, span_for(layer));
      watched.moments = moments;
    }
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
    if (watched.adds_moments && !is_second_round_ && input.type.is_plain_f32())
      watched.moments->add(input, layer->window, moment_rows, workers_);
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

void Calibrator::complete(const Layer& layer, LayerPlan& plan) const {
  const auto grid_of = [&](const Value* value) -> std::shared_ptr<const Grid> {
    if (!plan.is_static || value == nullptr || !value->statistics) return nullptr;
    return std::make_shared<Grid>(value->statistics->grid(value->equalization, clipping_));
  };
  const Watched watched = layers_.contains(layer.name) ? layers_.at(layer.name) : Watched{};
  plan.grid = grid_of(watched.input);
  plan.result_grid = plan.rounds_result ? grid_of(watched.result) : nullptr;
  require(plan.grid || !plan.is_static,
          "the layer '{:.200}' is quantized already, and cannot be static", layer.name);
  if (!watched.moments || !rounds_weights(layer, plan)) return;
  RoundedMatrix rounded =
      round_with_feedback(*watched.matrix, plan.is_static ? grid_format : plan.format,
                          plan.grid.get(), *watched.moments, workers_);
  plan.rows = std::make_shared<const std::vector<WeightRow>>(std::move(rounded.rows));
  plan.bias_shift = std::move(rounded.mean_errors);
}

}  // namespace thinbit
