#include "quantize/plan_entries.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/json.h"

namespace thinbit {
namespace {

constexpr int64_t max_index = int64_t{1} << 24;

// In the order of the enumerators.
constexpr auto part_names = std::to_array<std::string_view>(
    {"group_pre", "single_pre", "group_post", "single_post", "group_conv", "single_conv",
     "embedding", "head", "conv_post_final", "group_cache", "single_cache"});

std::string text_at(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  require(found != entry.end() && found->is_string(), "it needs \"{}\", a string", key);
  return *found;
}

PlanEntry read_entry(const Json& entry) {
  const std::string name = text_at(entry, "part");
  const auto* const found = std::ranges::find(part_names, name);
  if (found == part_names.end()) {
    std::string known;
    for (const std::string_view part : part_names) known += fmt::format(" {}", part);
    fail("there is no part '{:.80}'; these are the parts:{}", name, known);
  }
  PlanEntry result{static_cast<PlanPart>(found - part_names.begin()), 0,
                   Precision::named(text_at(entry, "precision"))};
  if (result.part == PlanPart::embedding || result.part == PlanPart::head) return result;
  const auto index = entry.find("idx");
  const double value = index != entry.end() && index->is_number() ? index->get<double>() : -1;
  require(value >= 0 && value <= max_index && value == std::floor(value),
          "it needs \"idx\", a whole number from 0 to {}", max_index);
  result.index = static_cast<int64_t>(value);
  return result;
}

// Whether a rule's PART covers a part of a plan.
bool covers(std::string_view selector, PlanPart part) {
  const std::string_view name = part_name(part);
  if (part >= PlanPart::embedding) return selector == name;
  return selector == name || selector == "layers" || selector == name.substr(name.find('_') + 1) ||
         selector == (name.starts_with("group") ? "prefill" : "decode");
}

// For each layer, whether a list such as 0-3,7 has it.
std::vector<bool> listed_layers(std::string_view list, int64_t layers) {
  const auto take_layer = [&] {
    uint32_t layer = 0;
    const auto [end, error] = std::from_chars(list.data(), list.data() + list.size(), layer);
    require(error == std::errc(), "LAYERS must be a list such as 0-3,7");
    require(layer < layers, "there is no layer {}; the last is {}", layer, layers - 1);
    list.remove_prefix(end - list.data());
    return layer;
  };
  const auto take = [&](char separator) {
    if (!list.starts_with(separator)) return false;
    list.remove_prefix(1);
    return true;
  };
  std::vector<bool> listed(layers);
  do {
    const int64_t first = take_layer();
    const int64_t last = take('-') ? take_layer() : first;
    require(first <= last, "the range {}-{} runs backwards", first, last);
    std::fill(listed.begin() + first, listed.begin() + last + 1, true);
  } while (take(','));
  require(list.empty(), "LAYERS must be a list such as 0-3,7");
  return listed;
}

std::vector<PlanEntry> entries_of_rule(std::string_view rule, std::span<const PlanEntry> parts) {
  const size_t equals = rule.find('=');
  require(equals != rule.npos, "a rule reads PART=PRECISION or PART:LAYERS=PRECISION");
  const Precision precision = Precision::named(rule.substr(equals + 1));
  const size_t colon = std::min(rule.find(':'), equals);
  const std::string_view selector = rule.substr(0, colon);

  const int64_t layers = std::ranges::max(parts, {}, &PlanEntry::index).index + 1;
  const std::vector<bool> listed =
      colon == equals ? std::vector<bool>(layers, true)
                      : listed_layers(rule.substr(colon + 1, equals - colon - 1), layers);
  std::vector<PlanEntry> entries;
  for (const PlanEntry& part : parts) {
    const bool is_listed = part.part < PlanPart::embedding ? listed[part.index] : colon == equals;
    if (is_listed && covers(selector, part.part)) {
      entries.push_back({part.part, part.index, precision});
    }
  }
  require(!entries.empty(),
          "it covers nothing in this model; PART is layers, prefill, decode, pre, post, conv, a "
          "name such as single_post, embedding or head");
  return entries;
}

}  // namespace

std::string_view part_name(PlanPart part) { return part_names[static_cast<size_t>(part)]; }

PlanPart plan_part(Part part, Phase phase) {
  if (part == Part::embedding) return PlanPart::embedding;
  if (part == Part::head) return PlanPart::head;
  return static_cast<PlanPart>(static_cast<int>(part) * phase_count + phase);
}

std::vector<PlanEntry> read_entries(const Json& plan, const std::string& source) {
  const Json& list = plan.contains("plan") ? plan["plan"] : plan;
  require(list.is_array(), "{} must hold a list of entries, each with part, idx and precision",
          source);
  std::vector<PlanEntry> entries;
  for (const Json& entry : list) {
    std::string place = fmt::format("{}, entry {}", source, entries.size() + 1);
    try {
      entries.push_back(read_entry(entry));
    } catch (const Error& error) {
      fail("{}: {}", place, error.what());
    }
    entries.back().place = std::move(place);
  }
  return entries;
}

std::vector<PlanEntry> expand_rule(const std::string& rule, std::span<const PlanEntry> parts) {
  try {
    return entries_of_rule(rule, parts);
  } catch (const Error& error) {
    fail("the rule '{:.200}': {}", rule, error.what());
  }
}

}  // namespace thinbit
