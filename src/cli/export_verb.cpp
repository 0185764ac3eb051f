#include "base/atomic_file.h"
#include "base/error.h"
#include "base/progress.h"
#include "cli/graph_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "engine/graph_export.h"

namespace thinbit {
namespace {

struct ExportArguments : ModelArguments {
  std::string output;
};

void export_model(const ExportArguments& arguments) {
  require(arguments.is_graph(),
          "export takes an ONNX model, or a .thinbit file of one, and {} is neither",
          arguments.name);
  require(!arguments.output.ends_with(".gguf"), "a graph is exported as ONNX, not as GGUF");
  check_output(arguments.output, {arguments.name});
  LoadedGraph graph(arguments);
  check_output(arguments.output, graph.model.onnx.files);
  const std::string bytes = export_qdq(graph.model, graph.inputs());
  write_file(arguments.output, bytes);
  if (arguments.json) return print_json({{"path", arguments.output}, {"file_bytes", bytes.size()}});
  print_text(fmt::format("{}: {}\n", arguments.output, format_bytes(std::ssize(bytes))));
}

}  // namespace

void add_export_verb(CLI::App& app) {
  auto arguments = std::make_shared<ExportArguments>();
  CLI::App& verb = add_model_verb(app, "export", "Write a quantized graph as QDQ ONNX", *arguments);
  verb.add_option("-o,--output", arguments->output, "The .onnx file to write")->required();
  verb.callback([arguments] { export_model(*arguments); });
}

}  // namespace thinbit
