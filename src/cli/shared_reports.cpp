#include "cli/shared_reports.h"

#include <algorithm>

#include "base/error.h"
#include "base/progress.h"
#include "cli/output.h"
#include "ops/sources.h"
#include "runtime/limits.h"

namespace thinbit {
namespace {

using Report = nlohmann::ordered_json;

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
    text += fmt::format("\n{:<44}{:>10}{:>8}{:>12}{:>11}\n", phase.key(), "ms", "time",
                        "arithmetic", "bandwidth");
    for (const Report& row : phase.value()) {
      const auto percent = [&](const char* key) {
        const auto share = row[key].get<double>();
        return share > 0 ? fmt::format("{:.1f}%", 100 * share) : "";
      };
      text += fmt::format("{:<44}{:>10.2f}{:>8}{:>12}{:>11}\n", row["op"].get<std::string>(),
                          row["ms"].get<double>(), percent("time_share"),
                          percent("arithmetic_share"), percent("bandwidth_share"));
    }
  }
  return text;
}

}  // namespace

void print_benchmark(const Report& figures, const std::string& lines, double load_ms,
                     const Profiles& profiles, Machine& machine, bool as_json) {
  const int64_t peak = peak_resident_bytes();
  Report report = {{"isa", machine.kernels.name}, {"threads", machine.pool.threads()}};
  report.update(figures);
  report["peak_rss_bytes"] = peak;
  report["load_ms"] = load_ms;
  if (!profiles.empty()) {
    const Limits limits = measure_limits(machine.kernels, machine.pool);
    report["limits"] = {{"int8_gmac_per_s", limits.macs_per_s[int8_arithmetic] / 1e9},
                        {"bf16_gmac_per_s", limits.macs_per_s[bf16_arithmetic] / 1e9},
                        {"f32_gmac_per_s", limits.macs_per_s[f32_arithmetic] / 1e9},
                        {"memory_gb_per_s", limits.bytes_per_s / 1e9}};
    for (const auto& [phase, profile] : profiles)
      report["profile"][phase] = shares_of(profile, limits);
  }
  if (as_json) return print_json(report);
  print_text(
      fmt::format("kernels  {}, {} threads\nload     {:.0f} ms\nmemory   {} at the peak\n{}{}",
                  machine.kernels.name, machine.pool.threads(), load_ms, format_bytes(peak), lines,
                  profiles.empty() ? "" : profile_text(report)));
}

void print_inspection(Report report, std::string text, const Graph& graph, bool lists_nodes,
                      bool as_json) {
  std::map<std::string, int64_t> ops;
  for (const Node* node : graph.nodes()) {
    if (node->as<Source>() == nullptr && node->as<Output>() == nullptr) ++ops[node->op->name()];
  }
  report["ops"] = ops;
  if (lists_nodes) report["graph"] = graph.text();
  if (as_json) return print_json(report);
  text += "ops after fusion\n";
  for (const auto& [name, count] : ops) text += fmt::format("  {:>10}  {}\n", count, name);
  if (lists_nodes) text += graph.text();
  text += "plan\n[";
  for (const Report& entry : report["plan"]) {
    text += (text.ends_with('[') ? "\n  " : ",\n  ") +
            entry.dump(-1, ' ', false, Report::error_handler_t::replace);
  }
  print_text(text + "\n]\n");
}

}  // namespace thinbit
