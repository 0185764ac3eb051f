#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/verbs.h"

namespace thinbit {

CLI::App& add_verb(CLI::App& app, const std::string& name, const std::string& description,
                   bool& json) {
  CLI::App* verb = app.add_subcommand(name, description);
  verb->add_flag("--json", json, "Print one JSON object and nothing else");
  return *verb;
}

namespace {

int run_program(int argc, char** argv) {
  CLI::App app("thinbit compiles and runs low-bit neural networks on CPUs.", "thinbit");
  app.set_version_flag("--version", "thinbit " THINBIT_VERSION);
  app.require_subcommand(1);
  add_run_verb(app);
  add_compile_verb(app);
  add_export_verb(app);
  add_cache_verbs(app);
  add_tokenize_verb(app);
  add_infer_verb(app);
  add_inspect_verb(app);
  add_eval_verb(app);
  add_bench_verb(app);
  add_tune_verb(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
}

}  // namespace
}  // namespace thinbit

int main(int argc, char** argv) {
  try {
    return thinbit::run_program(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "thinbit: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "thinbit: " << error.what() << '\n';
  }
  return 1;
}
