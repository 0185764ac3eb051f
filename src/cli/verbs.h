// The verbs of the command line. Each function adds its subcommands, whose callbacks do the work.
#pragma once

#include <CLI/CLI.hpp>

namespace thinbit {

void add_bench_verb(CLI::App& app);
void add_cache_verbs(CLI::App& app);
void add_compile_verb(CLI::App& app);
void add_eval_verb(CLI::App& app);
void add_export_verb(CLI::App& app);
void add_infer_verb(CLI::App& app);
void add_inspect_verb(CLI::App& app);
void add_run_verb(CLI::App& app);
void add_tokenize_verb(CLI::App& app);
void add_tune_verb(CLI::App& app);

// Adds a subcommand with the --json flag that every verb has.
CLI::App& add_verb(CLI::App& app, const std::string& name, const std::string& description,
                   bool& json);

}  // namespace thinbit
