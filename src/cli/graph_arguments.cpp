#include "cli/graph_arguments.h"

#include "base/error.h"
#include "base/file.h"
#include "hub/resolve.h"

namespace thinbit {
namespace {

GraphRequest request_of(const ModelArguments& arguments) {
  for (const char* option :
       {"--prefill", "--decode", "--rule", "--lora", "--kv", "--context", "--chunk", "--chunks",
        "--prompt", "--generate", "--depth", "--streams"}) {
    require(!arguments.has(option), "{} is for language models, and {} is a graph", option,
            arguments.name);
  }
  GraphRequest request{.precision = arguments.options.plan.precision,
                       .activations = arguments.options.plan.activations,
                       .plan_source = arguments.plan,
                       .calibration = arguments.calibration,
                       .clipping = arguments.clipping,
                       .agreement = arguments.agreement};
  if (!arguments.plan.empty())
    request.plan = parse_json(read_file(arguments.plan, max_json_bytes), arguments.plan);
  return request;
}

}  // namespace

LoadedGraph::LoadedGraph(const ModelArguments& arguments)
    : machine(arguments.machine),
      model(resolve_model(arguments.name, Needs::everything), machine),
      calibration(plan_graph(model, request_of(arguments))) {}

Arrays LoadedGraph::inputs(const std::vector<std::string>& files,
                           const std::optional<std::string>& text) const {
  if (files.empty() && !text) return calibration ? calibration->example : model.example_inputs();
  const InputReader reader(model);
  Arrays all = text ? reader.from_text(*text, false) : Arrays{};
  for (const std::string& argument : files) {
    const size_t equals =
        std::filesystem::exists(argument) ? std::string::npos : argument.find('=');
    Arrays more = equals == std::string::npos
                      ? reader.from_file(argument)
                      : reader.from_file(argument.substr(equals + 1), argument.substr(0, equals));
    all.merge(more);
    if (!more.empty()) fail("the input '{}' is given twice", more.begin()->first);
  }
  return checked_inputs(model.onnx, all);
}

}  // namespace thinbit
