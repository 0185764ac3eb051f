#include "cli/html_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/progress.h"

namespace thinbit {
namespace {

using Report = nlohmann::ordered_json;

constexpr const char* page_head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1, td { overflow-wrap: anywhere }
h1 { font-size: 1.4rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .2rem .8rem .2rem 0; border-bottom: 1px solid #8884 }
th, .number { white-space: nowrap }
.number { text-align: right; font-variant-numeric: tabular-nums }
svg { width: 100%; height: 11rem; border-bottom: 1px solid #888 }
rect { fill: #3b78c3 }
rect.raised { fill: #d9822b }
a:hover rect { opacity: .6 }
tr:target { background: #d9822b33 }
</style>
)";

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"'").contains(letter);
    result += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

double number(const Report& object, const char* key) { return object.at(key).get<double>(); }

std::string summary(const Report& report) {
  const auto row = [](const char* name, const std::string& value) {
    return fmt::format("<tr><th>{}<td>{}\n", name, value);
  };
  std::string agreement = fmt::format("cosine {:.4f}", number(report, "cosine"));
  if (report.contains("expected_same_top")) {
    agreement = fmt::format("the same top class on {:.1f}%, and about {:.1f}% of many; {}",
                            100 * number(report, "same_top"),
                            100 * number(report, "expected_same_top"), agreement);
  }
  return "<table id=summary>\n" +
         row("Size", fmt::format("{}, from {}", format_bytes(report.at("file_bytes")),
                                 format_bytes(report.at("source_bytes")))) +
         row("Time", fmt::format("{:.2f} ms a sample, from {:.2f} ms", number(report, "latency_ms"),
                                 number(report, "source_latency_ms"))) +
         row("Agreement", agreement) +
         row("Target", fmt::format("{}, {}", number(report, "target"),
                                   report.at("target_met") ? "met" : "not met")) +
         row("Samples",
             fmt::format("{} to calibrate, and {} kept aside",
                         number(report, "calibration_samples"), number(report, "samples_aside"))) +
         "</table>\n";
}

// A bar for each layer, in the order in which they run.
std::string plot(const Report& layers, const char* key, const char* title, double factor,
                 const char* unit) {
  double largest = 1e-30;
  for (const Report& layer : layers) largest = std::max(largest, number(layer, key));
  std::string svg = fmt::format(
      "<h2>{0}</h2>\n<p>The tallest bar is {1:.3g}{2}.\n"
      "<svg id={3} role=img aria-label=\"{0}\" viewBox=\"0 0 {4} 100\" preserveAspectRatio=none>\n",
      title, factor * largest, unit, key, std::max<size_t>(layers.size(), 20));
  for (size_t i = 0; i < layers.size(); ++i) {
    const double height = std::max(100 * number(layers[i], key) / largest, 0.5);
    svg += fmt::format(
        "<a href=\"#layer{0}\"><title>{1}: {2:.3g}{3}</title><rect{4} x={0} y={5:.2f} width=0.85 "
        "height={6:.2f} /></a>\n",
        i, escaped(layers[i].at("name")), factor * number(layers[i], key), unit,
        layers[i].at("raised") ? " class=raised" : "", 100 - height, height);
  }
  return svg + "</svg>\n";
}

std::string table(const Report& layers) {
  std::string html =
      "<h2>Layers</h2>\n<table id=layers>\n<tr><th>Name<th>Precision<th class=number>Error, %<th "
      "class=number>ms\n";
  for (size_t i = 0; i < layers.size(); ++i) {
    const Report& layer = layers[i];
    html += fmt::format(
        "<tr id=layer{}><td>{}<td>{}{}<td class=number>{:.4f}<td class=number>{:.3f}\n", i,
        escaped(layer.at("name")), escaped(layer.at("precision")),
        layer.at("raised") ? " (raised)" : "", 100 * number(layer, "error"), number(layer, "ms"));
  }
  return html + "</table>\n";
}

}  // namespace

std::string html_report(const std::string& model, const Report& report) {
  const Report layers = report.value("layers", Report::array());
  return page_head + fmt::format("<title>{0}</title>\n<h1>{0}</h1>\n", escaped(model)) +
         summary(report) +
         "<p>A layer's error is the squared error of the model's output when only that layer is "
         "quantized, as a share of the "
         "output's variance. Orange layers were raised to a higher precision.\n" +
         plot(layers, "error", "Error by layer", 100, "%") +
         plot(layers, "ms", "Time by layer", 1, " ms") + table(layers);
}

}  // namespace thinbit
