#include <map>

#include "base/error.h"
#include "base/progress.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "quantize/pack_constants.h"

namespace thinbit {
namespace {

struct InspectArguments : ModelArguments {
  bool graph = false;
};

void inspect(const InspectArguments& arguments) {
  Machine machine(arguments.machine);
  const Model model(arguments.name, arguments.options, machine);
  const LanguageModel& about = model.description();
  const double bits = about.bits_per_weight(model.file_bytes());

  std::map<std::string, int64_t> ops;
  for (const Node* node : about.graph.nodes()) {
    if (node->as<Source>() == nullptr && node->as<Output>() == nullptr) ++ops[node->op->name()];
  }
  const nlohmann::ordered_json plan = model.plan().to_json();
  auto formats = nlohmann::ordered_json::object();
  std::map<std::string, int64_t> bytes_by_format;
  for (const PackedTensor& tensor : tensors_of(about.graph)) {
    const Constant& constant = *tensor.constant;
    if (constant.type.packing) formats[constant.label] = packing_name(*constant.type.packing);
    bytes_by_format[tensor.format.name()] += tensor.bytes;
  }

  if (arguments.json) {
    nlohmann::ordered_json result = {{"architecture", about.architecture},
                                     {"parameters", about.parameters},
                                     {"vocabulary", about.vocabulary},
                                     {"context", model.context()},
                                     {"precision", model.precision()},
                                     {"file_bytes", model.file_bytes()},
                                     {"bits_per_weight", bits},
                                     {"plan", plan},
                                     {"formats", formats},
                                     {"ops", ops}};
    if (arguments.graph) result["graph"] = about.graph.text();
    print_json(result);
    return;
  }
  std::string text = fmt::format(
      "architecture  {}\nparameters    {}\nvocabulary    {}\ncontext       {}\n"
      "weights       {}, {:.2f} bits each\n",
      about.architecture, about.parameters, about.vocabulary, model.context(),
      format_bytes(model.file_bytes()), bits);
  for (const auto& [format, bytes] : bytes_by_format) {
    text += fmt::format("  {:>10}  {}\n", format_bytes(bytes), format);
  }
  text += "ops after fusion\n";
  for (const auto& [name, count] : ops) text += fmt::format("  {:>10}  {}\n", count, name);
  if (arguments.graph) text += about.graph.text();
  text += "plan\n[";
  for (const auto& entry : plan) text += (text.ends_with('[') ? "\n  " : ",\n  ") + entry.dump();
  print_text(text + "\n]\n");
}

}  // namespace

void add_inspect_verb(CLI::App& app) {
  auto arguments = std::make_shared<InspectArguments>();
  CLI::App& verb = add_model_verb(app, "inspect", "Show what a model compiles to", *arguments);
  verb.add_flag("--graph", arguments->graph, "Also list every node of the fused graph");
  verb.callback([arguments] { inspect(*arguments); });
}

}  // namespace thinbit
