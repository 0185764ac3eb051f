#include "engine/precision_search.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/progress.h"
#include "engine/calibrator.h"

namespace thinbit {
namespace {

constexpr int64_t max_aside = 64;
constexpr int64_t max_aside_bytes = int64_t{256} << 20;
constexpr size_t max_margins = 4096;
// A layer's error is measured on so many multiply-adds' worth of samples.
constexpr double probe_macs = 3e10;
// Each round raises the layers that have this share of the error.
constexpr double share_per_round = 0.2;

double macs_of(const Layer& layer) {
  if (layer.is_table()) return 0;
  return static_cast<double>(layer.rows) * static_cast<double>(layer.channels * layer.inputs);
}

// Roughly what a higher precision costs: slower products, and more bytes to move.
double cost_of(const Layer& layer) {
  return macs_of(layer) + 64 * static_cast<double>(layer.rows * layer.channels) + 1e6;
}

// The next more exact way to compute a layer.
LayerPlan raised(const LayerPlan& plan, const Layer& layer) {
  if (plan.result_grid) return {.is_static = true, .rounds_result = false};
  if (layer.is_depthwise || layer.inputs <= max_group) return {};
  LayerPlan int8 = LayerPlan::of({Bits::int8}, layer);
  int8.format.encoding = Encoding::int8;
  if (plan.is_static || (plan.format.is_integer() && plan.format.encoding != Encoding::int8))
    return int8;
  return plan.format.is_integer() ? LayerPlan::of({Bits::bf16}, layer) : LayerPlan{};
}

class Search {
 public:
  Search(GraphModel& model, const GraphRequest& request, const std::vector<Layer>& layers,
         GraphPlan& plan)
      : model_(model), request_(request), layers_(layers), plan_(plan) {}

  void calibrate(const Samples& samples) {
    const int64_t count = samples.size();
    const int64_t spacing = std::max<int64_t>(4, count / max_aside);
    Progress progress("Calibrating", 2 * count);
    std::vector<int64_t> seen;
    for (int64_t i = 0, bytes = 0; i < count; progress.update(++i)) {
      const bool is_aside = (count - 1 - i) % spacing == 0 && std::ssize(aside_) < max_aside &&
                            bytes < max_aside_bytes;
      if (!is_aside || count == 1) seen.push_back(i);
      const Arrays inputs = samples[i];
      const Arrays outputs = run(samples, i, inputs, !is_aside || count == 1);
      result_.has_classes = are_class_scores(outputs);
      if (result_.has_classes && margins_.size() < max_margins)
        std::ranges::copy(margins_of(outputs), std::back_inserter(margins_));
      if (!is_aside) continue;
      aside_.emplace_back(inputs, outputs);
      for (const Arrays* arrays : {&inputs, &outputs}) {
        for (const auto& [name, array] : *arrays) bytes += std::ssize(array.bytes());
      }
    }
    if (calibrator_.start_second_round()) {
      for (const int64_t i : seen) {
        run(samples, i, samples[i], true);
        progress.update(count + i);
      }
    }
    result_.samples = std::ssize(seen);
    result_.example = aside_.front().first;
    result_.target = request_.agreement.value_or(result_.has_classes ? 0.98 : 0.99);
  }

  Calibration search(const std::set<std::string>& fixed) {
    Progress progress("Measuring layers", std::ssize(layers_));
    for (const Layer& layer : layers_) {
      complete(layer);
      result_.layers.push_back({layer.name, "", error_of(layer), false});
      progress.update(std::ssize(result_.layers));
    }
    while (!measure() &&
           (raise_worst(fixed) || std::exchange(plan_.attention, Encoding::f32) != Encoding::f32)) {
    }
    for (size_t i = 0; i < layers_.size(); ++i)
      result_.layers[i].precision = plan_.name_of(layers_[i]);
    return result_;
  }

 private:
  Arrays run(const Samples& samples, int64_t index, const Arrays& inputs, bool is_observed) {
    try {
      if (!is_observed) return floats_.run(inputs);
      return floats_.run(inputs, [&](const StepReport& step) { calibrator_.observe(step); });
    } catch (const Error& error) {
      fail("{}: {}", samples.name_of(index), error.what());
    }
  }

  void complete(const Layer& layer) {
    if (plan_.layers.contains(layer.name)) calibrator_.complete(layer, plan_.layers[layer.name]);
  }

  Agreement compare(const GraphPlan& plan, int64_t count) {
    GraphRunner runner = model_.runner_with(plan);
    Agreement agreement;
    for (const auto& [inputs, outputs] :
         std::span(aside_).first(std::min(count, std::ssize(aside_)))) {
      agreement.add(outputs, runner.run(inputs));
    }
    return agreement;
  }

  double error_of(const Layer& layer) {
    const auto found = plan_.layers.find(layer.name);
    if (found == plan_.layers.end() || found->second.name() == LayerPlan{}.name()) return 0;
    double macs = 1;
    for (const Layer& each : layers_) macs += macs_of(each);
    return compare({{*found}}, static_cast<int64_t>(std::clamp(probe_macs / macs, 2.0, 8.0)))
        .error();
  }

  // Too few samples are kept aside to measure a share of classes well, so the count rounds up.
  bool measure() {
    const Agreement& agreement = result_.agreement = compare(plan_, max_aside);
    result_.expected_same_top = agreement.expected_same_top(margins_);
    const double allowed =
        std::ceil((1 - result_.target) * static_cast<double>(agreement.rows()) - 1e-9);
    return result_.is_met = result_.has_classes
                                ? result_.expected_same_top >= result_.target &&
                                      static_cast<double>(agreement.changed_rows()) <= allowed
                                : agreement.cosine() >= result_.target - 1e-9;
  }

  // False if none is left to raise.
  bool raise_worst(const std::set<std::string>& fixed) {
    std::vector<size_t> order;
    double wanted = 0;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (result_.layers[i].error == 0 || fixed.contains(layers_[i].name)) continue;
      order.push_back(i);
      wanted += share_per_round * result_.layers[i].error;
    }
    std::ranges::sort(order, std::greater{}, [&](size_t i) {
      return std::pair(result_.layers[i].error / cost_of(layers_[i]), i);
    });
    for (const size_t i : order) {
      LayerPlan& plan = plan_.layers[layers_[i].name];
      plan = raised(plan, layers_[i]);
      complete(layers_[i]);
      result_.layers[i].was_raised = true;
      wanted -= std::exchange(result_.layers[i].error, error_of(layers_[i]));
      if (wanted <= 0) break;
    }
    return !order.empty();
  }

  GraphModel& model_;
  const GraphRequest& request_;
  const std::vector<Layer>& layers_;
  GraphPlan& plan_;
  const GraphPlan as_stored_;
  GraphRunner floats_ = model_.runner_with(as_stored_);
  Calibrator calibrator_{
      layers_, plan_, request_.clipping, {model_.machine.kernels, model_.machine.pool}};
  std::vector<std::pair<Arrays, Arrays>> aside_;  // The inputs, and the float model's outputs.
  std::vector<float> margins_;
  Calibration result_;
};

}  // namespace

Calibration search_precisions(GraphModel& model, const Samples& samples,
                              const GraphRequest& request, const std::vector<Layer>& layers,
                              const std::set<std::string>& fixed, GraphPlan& plan) {
  Search search(model, request, layers, plan);
  search.calibrate(samples);
  return search.search(fixed);
}

}  // namespace thinbit
