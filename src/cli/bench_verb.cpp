#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/stopwatch.h"
#include "cli/graph_verbs.h"
#include "cli/model_arguments.h"
#include "cli/shared_reports.h"
#include "cli/verbs.h"
#include "engine/benchmark.h"

namespace thinbit {
namespace {

using Report = nlohmann::ordered_json;

struct BenchArguments : ModelArguments {
  BenchmarkOptions benchmark;
  std::vector<std::string> inputs;
};

void bench(const BenchArguments& arguments) {
  const BenchmarkOptions& options = arguments.benchmark;
  if (arguments.is_graph()) {
    return bench_graph(arguments, arguments.inputs, arguments.has("--repeat") ? options.repeat : 0,
                       options.profile);
  }
  Machine machine(arguments.machine);
  const Stopwatch clock;
  const Model model(arguments.name, arguments.language_options(), machine);
  const double load_ms = 1e3 * clock.seconds();
  const auto [prefill, decode] = benchmark(model, options);

  const auto unless_skipped = [](double value) { return value > 0 ? Report(value) : Report(); };
  const Report figures = {{"prefill_tokens_per_s", unless_skipped(prefill.tokens_per_s)},
                          {"decode_tokens_per_s", unless_skipped(decode.tokens_per_s)},
                          {"decode_gb_per_s", unless_skipped(decode.bytes_per_s / 1e9)},
                          {"file_bytes", model.file_bytes()}};
  std::string lines;
  if (options.prompt > 0) lines += fmt::format("prefill  {:.1f} tokens/s\n", prefill.tokens_per_s);
  if (options.generate > 0) {
    lines += fmt::format("decode   {:.1f} tokens/s, {:.1f} GB/s\n", decode.tokens_per_s,
                         decode.bytes_per_s / 1e9);
  }
  print_benchmark(figures, lines, load_ms,
                  options.profile
                      ? Profiles{{"prefill", prefill.profile}, {"decode", decode.profile}}
                      : Profiles{},
                  machine, arguments.json);
}

}  // namespace

void add_bench_verb(CLI::App& app) {
  auto arguments = std::make_shared<BenchArguments>();
  BenchmarkOptions& options = arguments->benchmark;
  CLI::App& verb = add_model_verb(
      app, "bench", "Time a model on fixed token ids, or a graph on its inputs", *arguments);
  add_count(verb, "--prompt", options.prompt, 0, max_count, "Tokens to prefill; 0 skips the phase");
  add_count(verb, "--generate", options.generate, 0, max_count, "Tokens to generate; 0 skips it");
  add_count(verb, "--depth", options.depth, 0, max_count,
            "Tokens in the context before each phase");
  add_count(verb, "--streams", options.streams, 1, 1024, "Sequences that generate together");
  add_count(verb, "--repeat", options.repeat, 1, max_count, "Runs to take the median of");
  add_input_option(verb, arguments->inputs);
  add_chunk_option(verb, options.chunk);
  verb.add_flag("--profile", options.profile, "Show the time by op, as shares of the CPU's limits");
  verb.callback([arguments] { bench(*arguments); });
}

}  // namespace thinbit
