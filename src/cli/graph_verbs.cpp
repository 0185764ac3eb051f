#include "cli/graph_verbs.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "cli/graph_arguments.h"
#include "cli/output.h"
#include "cli/shared_reports.h"
#include "engine/graph_timing.h"
#include "formats/npy.h"

namespace thinbit {
namespace {

using Report = nlohmann::ordered_json;

// A name such as "/head/Softmax" or "../x" must stay in the folder.
std::string file_name_of(std::string output) {
  std::ranges::replace_if(output, [](char letter) { return letter == '/' || letter == '\0'; }, '_');
  return output + ".npy";
}

}  // namespace

void infer_graph(const ModelArguments& arguments, const std::vector<std::string>& inputs,
                 const std::optional<std::string>& text, const std::filesystem::path& folder) {
  LoadedGraph graph(arguments);
  const Arrays given = inputs.empty() && !text ? Arrays{} : graph.inputs(inputs, text);
  const Arrays outputs = graph.model.run(given);
  std::set<std::string> names;
  for (const auto& [name, array] : outputs) {
    require(names.insert(file_name_of(name)).second, "two outputs would both be written to {}",
            file_name_of(name));
  }
  create_folder(folder);
  Report list = Report::object();
  std::string lines;
  for (const auto& [name, array] : outputs) {
    const std::string path = folder / file_name_of(name);
    const Array stored = array.dtype == DType::bf16 ? array.as(DType::f32) : array;
    NpyWriter writer(path, stored.shape, stored.dtype);
    writer.write(stored.bytes());
    writer.commit();
    list[name] = {{"path", path}, {"shape", array.shape}};
    lines += fmt::format("{} {}\n", path, format_shape(array.shape));
  }
  arguments.json ? print_json({{"outputs", list}}) : print_text(lines);
}

void eval_graph(const ModelArguments& arguments, const std::string& reference,
                const std::string& data) {
  LoadedGraph graph(arguments);
  require(!reference.empty() || !graph.model.is_compiled(),
          "--reference must name the ONNX file to compare {} with", arguments.name);
  const auto path = find_graph(reference.empty() ? arguments.name : reference);
  if (!path) fail("the reference {} is no ONNX model", reference);
  GraphModel original(*path, graph.machine);
  const Samples samples(data, graph.model);
  Progress progress("Evaluating", samples.size());
  Agreement agreement;
  for (int64_t i = 0; i < samples.size(); progress.update(++i)) {
    const Arrays inputs = samples[i];
    agreement.add(original.run(inputs), graph.model.run(inputs));
  }
  if (arguments.json) {
    return print_json({{"cosine", agreement.cosine()},
                       {"same_top", agreement.same_top()},
                       {"samples", samples.size()}});
  }
  print_text(fmt::format("cosine    {:.5f}\nsame top  {:.1f}%\nsamples   {}\n", agreement.cosine(),
                         100 * agreement.same_top(), samples.size()));
}

void inspect_graph(const ModelArguments& arguments, const std::vector<std::string>& inputs,
                   bool lists_nodes) {
  LoadedGraph graph(arguments);
  GraphModel& model = graph.model;
  const GraphProgram& program = model.program_for(graph.inputs(inputs));
  const double bits =
      8 * static_cast<double>(model.file_bytes()) / static_cast<double>(model.parameters());
  Report report = {{"architecture", "onnx"},           {"opset", model.onnx.opset},
                   {"parameters", model.parameters()}, {"file_bytes", model.file_bytes()},
                   {"bits_per_weight", bits},          {"inputs", Report::object()}};
  std::string text = fmt::format(
      "architecture  onnx, opset {}\nparameters    {}\nfile          {}, {:.2f} bits a weight\n",
      model.onnx.opset, model.parameters(), format_bytes(model.file_bytes()), bits);
  for (const auto& [name, dtype, shape] : model.onnx.inputs) {
    report["inputs"][name] = {{"type", dtype_name(dtype)},
                              {"shape", shape ? Report(*shape) : Report()}};
    text += fmt::format("input         {}: {} {}\n", name, dtype_name(dtype),
                        shape ? format_shape(*shape) : "");
  }
  for (const auto& [name, result] : program.imported().outputs) {
    report["outputs"][name] = {{"type", dtype_name(result.dtype)}, {"shape", result.shape}};
    text += fmt::format("output        {}: {} {}\n", name, dtype_name(result.dtype),
                        format_shape(result.shape));
  }
  Report& plan = report["plan"] = Report::array();
  for (const Layer& layer : program.layers())
    plan.push_back({{"part", layer.name}, {"precision", model.plan().name_of(layer)}});
  print_inspection(report, text, program.imported().graph, lists_nodes, arguments.json);
}

void bench_graph(const ModelArguments& arguments, const std::vector<std::string>& inputs,
                 int64_t repeat, bool profiles) {
  const Stopwatch clock;
  LoadedGraph graph(arguments);
  const Arrays arrays = graph.inputs(inputs);
  GraphProgram& program = graph.model.program_for(arrays);
  const double load_ms = 1e3 * clock.seconds();
  const double latency_ms = 1e3 * latency_of(program, arrays, repeat);
  Report report = {{"latency_ms", latency_ms}, {"file_bytes", graph.model.file_bytes()}};
  Profile profile;
  for (const StepTime& step : profiles ? time_steps(program, arrays) : std::vector<StepTime>{}) {
    profile[step.op] += step.totals;
  }
  print_benchmark(report, fmt::format("latency  {:.3f} ms\n", latency_ms), load_ms,
                  profiles ? Profiles{{"run", profile}} : Profiles{}, graph.machine,
                  arguments.json);
}

}  // namespace thinbit
