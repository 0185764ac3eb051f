#include "engine/graph_quantizer.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/precision_search.h"
#include "frontends/config.h"
#include "passes/passes.h"

namespace thinbit {
namespace {

std::map<std::string, LayerPlan> entries_of(const GraphRequest& request,
                                            const std::vector<Layer>& layers) {
  std::map<std::string, LayerPlan> entries;
  if (request.plan.is_null()) return entries;
  const Json& list = request.plan.is_object() && request.plan.contains("plan")
                         ? request.plan["plan"]
                         : request.plan;
  require(list.is_array(), "{} must be a list of entries", request.plan_source);
  for (size_t i = 0; i < list.size(); ++i) {
    const Config entry =
        Config::from_json(list[i], fmt::format("{}, entry {}", request.plan_source, i + 1));
    const std::string name = entry.text("part");
    const std::string precision = entry.text("precision");
    try {
      const auto layer = std::ranges::find(layers, name, &Layer::name);
      require(layer != layers.end(), "there is no layer '{:.200}'; `thinbit inspect` lists them",
              name);
      const LayerPlan plan = LayerPlan::named(precision, *layer);
      require(!plan.is_static || !request.calibration.empty(), "{} needs --calibration", precision);
      require(entries.emplace(name, plan).first->second.name() == plan.name(),
              "it contradicts an earlier entry");
    } catch (const Error& error) {
      fail("{}: {}", entry.source(), error.what());
    }
  }
  return entries;
}

// Larger numbers are those of masks, such as -10000, whose rounding would swamp the zeros.
bool can_round_table(const Layer& layer) {
  return std::ranges::all_of(layer.node->inputs[0]->as<Literal>()->array().values<float>(),
                             [](float value) { return std::abs(value) <= 5000; });
}

}  // namespace

std::optional<Calibration> plan_graph(GraphModel& model, const GraphRequest& request) {
  if (request.is_empty()) return std::nullopt;
  require(!model.is_compiled(), "{} is compiled already: choose its precision from the ONNX file",
          model.onnx.source);
  const auto samples = request.calibration.empty()
                           ? std::nullopt
                           : std::optional(Samples(request.calibration, model));
  ImportedGraph imported =
      import_onnx(model.onnx, samples ? (*samples)[0] : model.example_inputs());
  raise_to_layers(imported.graph);
  const std::vector<Layer> layers = layers_of(imported.graph);

  GraphPlan plan;
  plan.layers = entries_of(request, layers);
  std::set<std::string> fixed;
  for (const auto& [name, entry] : plan.layers) fixed.insert(name);
  for (const Layer& layer : layers) {
    if (layer.is_table() && !can_round_table(layer)) continue;
    const bool is_stored = layer.role.stored || (layer.is_depthwise && layer.has_rounded_input);
    Precision precision = request.precision.value_or(Precision{is_stored ? Bits::stored
                                                               : samples ? Bits::int8
                                                                         : Bits::f32});
    if (request.activations) precision.activations = *request.activations;
    if (precision.weights == Bits::stored && !request.activations) continue;
    const bool is_static = samples && precision == Precision{Bits::int8} && layer.is_convolution &&
                           !layer.has_rounded_input;
    plan.layers.emplace(layer.name,
                        is_static ? LayerPlan{.is_static = true} : LayerPlan::of(precision, layer));
  }
  if (request.precision.value_or(Precision{samples ? Bits::int8 : Bits::f32}).weights != Bits::f32)
    plan.attention = Encoding::bf16;
  std::optional<Calibration> result;
  if (samples) result = search_precisions(model, *samples, request, layers, fixed, plan);
  model.set_plan(std::move(plan));
  return result;
}

}  // namespace thinbit
