#include "base/error.h"
#include "base/progress.h"
#include "cli/graph_verbs.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"

namespace thinbit {
namespace {

struct CompileArguments : ModelArguments {
  std::string output;
  std::string report;
};

void compile_to_file(const CompileArguments& arguments) {
  if (arguments.is_graph()) return compile_graph(arguments, arguments.output, arguments.report);
  Machine machine(arguments.machine);
  const CompiledModel compiled =
      compile(arguments.name, arguments.language_options(), machine.pool);
  check_output(arguments.output, compiled.model.sources);
  write_compiled_file(compiled, arguments.output, machine.pool);

  const auto bytes = static_cast<int64_t>(std::filesystem::file_size(arguments.output));
  const double bits = compiled.model.bits_per_weight(bytes);
  if (arguments.json) {
    print_json({{"path", arguments.output}, {"file_bytes", bytes}, {"bits_per_weight", bits}});
  } else {
    print_text(
        fmt::format("{}: {}, {:.2f} bits a weight\n", arguments.output, format_bytes(bytes), bits));
  }
}

}  // namespace

void add_compile_verb(CLI::App& app) {
  auto arguments = std::make_shared<CompileArguments>();
  CLI::App& verb =
      add_model_verb(app, "compile", "Write a model into one .thinbit file", *arguments);
  verb.add_option("-o,--output", arguments->output, "The file to write")->required();
  verb.add_option("--report", arguments->report,
                  "For a graph: an HTML page with the error and time of each layer");
  verb.callback([arguments] { compile_to_file(*arguments); });
}

}  // namespace thinbit
