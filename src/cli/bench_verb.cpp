#include <algorithm>

#include "base/error.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "cli/model_arguments.h"
#include "cli/output.h"
#include "cli/verbs.h"
#include "engine/benchmark.h"
#include "runtime/limits.h"

namespace thinbit {
namespace {

using Report = nlohmann::ordered_json;

struct BenchArguments : ModelArguments {
  BenchmarkOptions benchmark;
};

// The slowest op first, and then the whole phase.
Report shares_of(const Profile& profile, const Limits& limits) {
  std::vector<std::pair<std::string, OpTotals>> rows(profile.begin(), profile.end());
  std::ranges::sort(rows, std::greater{}, [](const auto& row) { return row.second.seconds; });
  OpTotals all;
  for (const auto& row : rows) all += row.second;
  if (!rows.empty()) rows.emplace_back("all", all);

  Report report = Report::array();
  for (const auto& [name, totals] : rows) {
    double arithmetic = 0;
    for (size_t kind = 0; kind < arithmetic_count; ++kind) {
      arithmetic += totals.cost.macs[kind] / limits.macs_per_s[kind];
    }
    report.push_back(
        {{"op", name},
         {"ms", 1e3 * totals.seconds},
         {"time_share", totals.seconds / all.seconds},
         {"arithmetic_share", arithmetic / totals.seconds},
         {"bandwidth_share", totals.cost.bytes / limits.bytes_per_s / totals.seconds}});
  }
  return report;
}

std::string profile_text(const Report& report) {
  const Report& limits = report["limits"];
  std::string text =
      fmt::format("limits   GMAC/s: {:.0f} int8, {:.0f} bf16, {:.0f} f32; memory: {:.1f} GB/s\n",
                  limits["int8_gmac_per_s"].get<double>(), limits["bf16_gmac_per_s"].get<double>(),
                  limits["f32_gmac_per_s"].get<double>(), limits["memory_gb_per_s"].get<double>());
  for (const auto& phase : report["profile"].items()) {
    if (phase.value().empty()) continue;
    text += fmt::format("\n{:<30}{:>10}{:>8}{:>12}{:>11}\n", phase.key(), "ms", "time",
                        "arithmetic", "bandwidth");
    for (const Report& row : phase.value()) {
      const auto percent = [&](const char* key) {
        const auto share = row[key].get<double>();
        return share > 0 ? fmt::format("{:.1f}%", 100 * share) : "";
      };
      text += fmt::format("{:<30}{:>10.2f}{:>8}{:>12}{:>11}\n", row["op"].get<std::string>(),
                          row["ms"].get<double>(), percent("time_share"),
                          percent("arithmetic_share"), percent("bandwidth_share"));
    }
  }
  return text;
}

void bench(const BenchArguments& arguments) {
  const BenchmarkOptions& options = arguments.benchmark;
  Machine machine(arguments.machine);
  const Stopwatch clock;
  const Model model(arguments.name, arguments.options, machine);
  const double load_ms = 1e3 * clock.seconds();
  const auto [prefill, decode] = benchmark(model, options);
  const int64_t peak = peak_resident_bytes();

  const auto unless_skipped = [](double value) { return value > 0 ? Report(value) : Report(); };
  Report report = {{"isa", machine.kernels.name},
                   {"threads", machine.pool.threads()},
                   {"prefill_tokens_per_s", unless_skipped(prefill.tokens_per_s)},
                   {"decode_tokens_per_s", unless_skipped(decode.tokens_per_s)},
                   {"decode_gb_per_s", unless_skipped(decode.bytes_per_s / 1e9)},
                   {"file_bytes", model.file_bytes()},
                   {"peak_rss_bytes", peak},
                   {"load_ms", load_ms}};
  if (options.profile) {
    const Limits limits = measure_limits(machine.kernels, machine.pool);
    report["limits"] = {{"int8_gmac_per_s", limits.macs_per_s[int8_arithmetic] / 1e9},
                        {"bf16_gmac_per_s", limits.macs_per_s[bf16_arithmetic] / 1e9},
                        {"f32_gmac_per_s", limits.macs_per_s[f32_arithmetic] / 1e9},
                        {"memory_gb_per_s", limits.bytes_per_s / 1e9}};
    report["profile"] = {{"prefill", shares_of(prefill.profile, limits)},
                         {"decode", shares_of(decode.profile, limits)}};
  }
  if (arguments.json) {
    print_json(report);
    return;
  }
  std::string text =
      fmt::format("kernels  {}, {} threads\nload     {:.0f} ms\nmemory   {} at the peak\n",
                  machine.kernels.name, machine.pool.threads(), load_ms, format_bytes(peak));
  if (options.prompt > 0) text += fmt::format("prefill  {:.1f} tokens/s\n", prefill.tokens_per_s);
  if (options.generate > 0) {
    text += fmt::format("decode   {:.1f} tokens/s, {:.1f} GB/s\n", decode.tokens_per_s,
                        decode.bytes_per_s / 1e9);
  }
  print_text(options.profile ? text + profile_text(report) : text);
}

}  // namespace

void add_bench_verb(CLI::App& app) {
  auto arguments = std::make_shared<BenchArguments>();
  BenchmarkOptions& options = arguments->benchmark;
  CLI::App& verb = add_model_verb(app, "bench", "Time a model on fixed token ids", *arguments);
  add_count(verb, "--prompt", options.prompt, 0, max_count, "Tokens to prefill; 0 skips the phase");
  add_count(verb, "--generate", options.generate, 0, max_count, "Tokens to generate; 0 skips it");
  add_count(verb, "--depth", options.depth, 0, max_count,
            "Tokens in the context before each phase");
  add_count(verb, "--streams", options.streams, 1, 1024, "Sequences that generate together");
  add_count(verb, "--repeat", options.repeat, 1, max_count, "Runs to take the median of");
  add_chunk_option(verb, options.chunk);
  verb.add_flag("--profile", options.profile, "Show the time by op, as shares of the CPU's limits");
  verb.callback([arguments] { bench(*arguments); });
}

}  // namespace thinbit
