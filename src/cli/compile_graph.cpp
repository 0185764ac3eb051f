#include <algorithm>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/graph_arguments.h"
#include "cli/graph_verbs.h"
#include "cli/html_report.h"
#include "cli/output.h"
#include "engine/graph_timing.h"

namespace thinbit {
namespace {

using Report = nlohmann::ordered_json;

void add_calibration(const Calibration& calibration, const std::vector<StepTime>& steps,
                     Report& report) {
  const Agreement& agreement = calibration.agreement;
  report["calibration_samples"] = calibration.samples;
  report["samples_aside"] = agreement.samples();
  report["measure"] = calibration.has_classes ? "same_top" : "cosine";
  report["target"] = calibration.target;
  report["target_met"] = calibration.is_met;
  report["cosine"] = agreement.cosine();
  report["same_top"] = agreement.same_top();
  if (calibration.has_classes) report["expected_same_top"] = calibration.expected_same_top;
  for (const auto& [name, precision, error, was_raised] : calibration.layers) {
    const auto step = std::ranges::find(steps, name, &StepTime::layer);
    report["layers"].push_back({{"name", name},
                                {"precision", precision},
                                {"error", error},
                                {"raised", was_raised},
                                {"ms", step == steps.end() ? 0 : 1e3 * step->totals.seconds}});
  }
}

std::string calibration_text(const Calibration& calibration) {
  const Agreement& agreement = calibration.agreement;
  std::string text =
      calibration.has_classes
          ? fmt::format("the same top class on {:.1f}%, and about {:.1f}% of many",
                        100 * agreement.same_top(), 100 * calibration.expected_same_top)
          : fmt::format("a cosine of {:.4f}", agreement.cosine());
  text =
      fmt::format("agreement  {}, from {} samples kept aside; the target of {} is {}\n", text,
                  agreement.samples(), calibration.target, calibration.is_met ? "met" : "NOT met");
  std::vector<LayerResult> layers = calibration.layers;
  text += fmt::format(
      "layers     {}, of which {} were raised. The worst, by their error at the output:\n",
      layers.size(), std::ranges::count(layers, true, &LayerResult::was_raised));
  std::ranges::sort(layers, std::greater{}, &LayerResult::error);
  for (const LayerResult& layer : std::span(layers).first(std::min<size_t>(layers.size(), 5))) {
    text += fmt::format("  {:8.4f}%  {:<20}  {}\n", 100 * layer.error, layer.precision, layer.name);
  }
  return text;
}

}  // namespace

void compile_graph(const ModelArguments& arguments, const std::string& output,
                   const std::string& report_path) {
  require(report_path.empty() || !arguments.calibration.empty(),
          "--report needs --calibration, to measure the layers with");
  for (const std::string& path : {output, report_path}) check_output(path, {arguments.name});
  LoadedGraph graph(arguments);
  GraphModel& model = graph.model;
  for (const std::string& path : {output, report_path}) check_output(path, model.onnx.files);
  const Arrays inputs = graph.inputs();
  model.save(output, inputs);

  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(output));
  const double bits = 8 * static_cast<double>(bytes) / static_cast<double>(model.parameters());
  Report report = {{"path", output},
                   {"file_bytes", bytes},
                   {"bits_per_weight", bits},
                   {"source_bytes", model.file_bytes()}};
  std::string text = fmt::format("{}: {}, {:.2f} bits a weight, from {}\n", output,
                                 format_bytes(bytes), bits, format_bytes(model.file_bytes()));
  if (graph.calibration) {
    const GraphPlan as_stored;
    const double before =
        1e3 * latency_of(model.runner_with(as_stored).program_for(inputs), inputs);
    const double after = 1e3 * latency_of(model.program_for(inputs), inputs);
    report["latency_ms"] = after;
    report["source_latency_ms"] = before;
    text += fmt::format("speed      {:.2f} ms a sample on {} threads, from {:.2f} ms\n", after,
                        graph.machine.pool.threads(), before);
    text += calibration_text(*graph.calibration);
    add_calibration(*graph.calibration,
                    time_steps(model.runner_with(model.plan()).program_for(inputs), inputs),
                    report);
  }
  if (!report_path.empty()) write_file(report_path, html_report(arguments.name, report));
  arguments.json ? print_json(report) : print_text(text);
}

}  // namespace thinbit
