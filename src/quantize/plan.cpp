#include "quantize/plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "ir/pattern.h"

namespace thinbit {
namespace {

bool is_weight_matrix(const Node* node) {
  return node->as<Constant>() != nullptr && node->type.packing;
}

}  // namespace

Plan::Key::Key(PlanPart plan_part, int64_t part_index)
    : section(std::max(plan_part, PlanPart::single_conv)), index(part_index), part(plan_part) {}

Plan::Plan(const LanguageModel& model) : max_context_(model.context) {
  const Precision precision{model.is_quantized() ? Bits::stored : Bits::int8};
  for (const Node* node : model.graph.nodes()) {
    if (!is_weight_matrix(node)) continue;
    const Role& role = node->as<Constant>()->role;
    for (const Phase phase : phases) parts_[{plan_part(role.part, phase), role.layer}] = precision;
    layers_ = std::max(layers_, role.layer + 1);
  }
}

std::vector<PlanEntry> Plan::weight_parts() const {
  std::vector<PlanEntry> entries;
  for (const auto& [key, precision] : parts_) {
    if (key.part <= PlanPart::head) entries.push_back({key.part, key.index, precision});
  }
  return entries;
}

void Plan::set_phase(Phase phase, Precision precision) {
  // The errors of the embedding and the head reach the logits undamped.
  const bool is_low = precision.weights > Bits::int6 && precision.weights != Bits::stored;
  for (auto& [key, value] : parts_) {
    if (key.part < PlanPart::embedding) {
      if (static_cast<int>(key.part) % phase_count == phase) value = precision;
    } else if (key.part <= PlanPart::head && phase == generated_phase) {
      value = {is_low ? Bits::int6 : precision.weights, precision.activations};
    }
  }
}

void Plan::amend(const PlanRequest& request) {
  for (const Phase phase : phases) {
    const auto& precision = request.by_phase[phase] ? request.by_phase[phase] : request.precision;
    if (precision) set_phase(phase, *precision);
  }
  add_entries(request.entries);
  for (const std::string& rule : request.rules) {
    for (const PlanEntry& entry : expand_rule(rule, weight_parts())) {
      parts_[{entry.part, entry.index}] = entry.precision;
    }
  }
  if (request.activations) {
    for (auto& [key, precision] : parts_) precision.activations = *request.activations;
  }
}

Plan::Key Plan::checked_key(const PlanEntry& entry) const {
  const Key key(entry.part, entry.index);
  if (entry.part >= PlanPart::group_cache) {
    require(entry.index < max_context_, "{}: position {} is outside the model's context of {}",
            entry.place, entry.index, max_context_);
    return key;
  }
  require(entry.index < layers_, "{}: there is no layer {}; the last is {}", entry.place,
          entry.index, layers_ - 1);
  const bool is_conv = parts_.contains({PlanPart::single_conv, entry.index});
  if (entry.part == PlanPart::conv_post_final) {
    require(entry.index == layers_ - 1 && is_conv,
            "{}: conv_post_final needs the last layer, {}, and that it is a convolution layer; "
            "head names the output head of any model",
            entry.place, layers_ - 1);
    return {PlanPart::head, 0};
  }
  require(parts_.contains(key), "{}: layer {} is {} layer, which has no {}", entry.place,
          entry.index, is_conv ? "a convolution" : "an attention", part_name(entry.part));
  return key;
}

void Plan::add_entries(std::span<const PlanEntry> entries) {
  std::map<Key, const PlanEntry*> given;
  for (const PlanEntry& entry : entries) {
    const PlanEntry& first = *given.emplace(checked_key(entry), &entry).first->second;
    require(first.precision == entry.precision, "{}: {} for {} contradicts the {} of {}",
            entry.place, entry.precision.name(), part_name(entry.part), first.precision.name(),
            first.place);
  }
  const auto follow = [&](const Key& key, const Key& leader) {
    if (given.contains(leader)) given.emplace(key, given[leader]);
  };
  int64_t last_attention = layers_ - 1;
  while (last_attention > 0 && !parts_.contains({PlanPart::single_post, last_attention})) {
    --last_attention;
  }
  follow({PlanPart::head, 0}, {PlanPart::single_post, last_attention});
  follow({PlanPart::embedding, 0}, {PlanPart::head, 0});

  if (const int64_t step = replace_cache(PlanPart::group_cache, given)) cache_.group = step;
  if (const int64_t step = replace_cache(PlanPart::single_cache, given)) {
    cache_.growth = step;
    cache_.context = given.rbegin()->first.index + 1;
    for (const auto& [key, entry] : given) {
      require(key.part != PlanPart::group_cache || key.index < cache_.context,
              "{}: position {} is outside the context of {} that single_cache gives", entry->place,
              key.index, cache_.context);
    }
  }
  for (const auto& [key, entry] : given) parts_[key] = entry->precision;
}

// Drops this part's entries if new ones are given, and returns the step between those, or 0. The
// entries of group_cache are the first positions of their steps, and those of single_cache the
// last.
int64_t Plan::replace_cache(PlanPart part, const std::map<Key, const PlanEntry*>& given) {
  int64_t step = 0;
  int64_t count = part == PlanPart::single_cache ? 1 : 0;
  const int64_t shift = count;
  for (const auto& [key, entry] : given) {
    if (key.part != part) continue;
    if (count == shift)
      std::erase_if(parts_, [&](const auto& old) { return old.first.part == part; });
    if (count == 1) step = key.index + shift;
    require(key.index + shift == count * step, "{}: {} {} breaks the even steps, which lead to {}",
            entry->place, part_name(part), key.index, count * step - shift);
    require(shift == 1 || step <= max_group_tokens, "{}: a group has at most {} tokens",
            entry->place, max_group_tokens);
    ++count;
  }
  return step;
}

void Plan::apply(Graph& graph) const {
  rewrite(graph, Pattern(is_weight_matrix), [&](Node* node) {
    const Constant& weights = *node->as<Constant>();
    const Role& role = weights.role;
    Packing packing;
    for (const Phase phase : phases) {
      packing[phase] = format_for(parts_.at({plan_part(role.part, phase), role.layer}), role, phase,
                                  node->type.columns);
    }
    return graph.add(weights.repacked(packing));
  });
}

nlohmann::ordered_json Plan::to_json() const {
  auto list = nlohmann::ordered_json::array();
  for (const auto& [key, precision] : parts_) {
    list.push_back(
        {{"part", part_name(key.part)}, {"idx", key.index}, {"precision", precision.name()}});
  }
  return list;
}

std::optional<Precision> Plan::uniform() const {
  const Precision first = parts_.begin()->second;
  Plan plain = *this;
  plain.amend({.precision = first});
  return plain.parts_ == parts_ ? std::optional(first) : std::nullopt;
}

}  // namespace thinbit
