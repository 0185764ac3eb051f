#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/progress.h"
#include "cli/graph_verbs.h"
#include "cli/model_arguments.h"
#include "cli/shared_reports.h"
#include "cli/verbs.h"
#include "quantize/pack_constants.h"

namespace thinbit {
namespace {

struct InspectArguments : ModelArguments {
  bool graph = false;
  std::vector<std::string> inputs;
};

void inspect(const InspectArguments& arguments) {
  if (arguments.is_graph()) return inspect_graph(arguments, arguments.inputs, arguments.graph);
  Machine machine(arguments.machine);
  const Model model(arguments.name, arguments.language_options(), machine);
  const LanguageModel& about = model.description();
  const double bits = about.bits_per_weight(model.file_bytes());

  auto formats = nlohmann::ordered_json::object();
  std::map<std::string, int64_t> bytes_by_format;
  for (const PackedTensor& tensor : tensors_of(about.graph)) {
    const Constant& constant = *tensor.constant;
    if (constant.type.packing) formats[constant.label] = packing_name(*constant.type.packing);
    bytes_by_format[tensor.format.name()] += tensor.bytes;
  }

  const nlohmann::ordered_json report = {{"architecture", about.architecture},
                                         {"parameters", about.parameters},
                                         {"vocabulary", about.vocabulary},
                                         {"context", model.context()},
                                         {"precision", model.precision()},
                                         {"file_bytes", model.file_bytes()},
                                         {"bits_per_weight", bits},
                                         {"plan", model.plan().to_json()},
                                         {"formats", formats}};
  std::string text = fmt::format(
      "architecture  {}\nparameters    {}\nvocabulary    {}\ncontext       {}\n"
      "weights       {}, {:.2f} bits each\n",
      about.architecture, about.parameters, about.vocabulary, model.context(),
      format_bytes(model.file_bytes()), bits);
  for (const auto& [format, bytes] : bytes_by_format) {
    text += fmt::format("  {:>10}  {}\n", format_bytes(bytes), format);
  }
  print_inspection(report, text, about.graph, arguments.graph, arguments.json);
}

}  // namespace

void add_inspect_verb(CLI::App& app) {
  auto arguments = std::make_shared<InspectArguments>();
  CLI::App& verb = add_model_verb(app, "inspect", "Show what a model compiles to", *arguments);
  verb.add_flag("--graph", arguments->graph, "Also list every node of the fused graph");
  add_input_option(verb, arguments->inputs);
  verb.callback([arguments] { inspect(*arguments); });
}

}  // namespace thinbit
