// Reads what users write about precisions: a plan's list of entries, and rules over layers.
#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "quantize/precision.h"

namespace thinbit {

// The parts of a plan. Those of layers come first, each for prompts and then for generation.
enum class PlanPart : uint8_t {
  group_pre,
  single_pre,
  group_post,
  single_post,
  group_conv,
  single_conv,
  embedding,
  head,
  conv_post_final,
  group_cache,
  single_cache,
};

std::string_view part_name(PlanPart part);
PlanPart plan_part(Part part, Phase phase);

struct PlanEntry {
  PlanPart part;
  int64_t index;  // A layer or a position; 0 for the embedding and the head.
  Precision precision;
  std::string place = {};  // Names it in errors.
};

// `plan` is a list of entries, or an object with one as its "plan". `source` names it in errors.
std::vector<PlanEntry> read_entries(const nlohmann::json& plan, const std::string& source);

// The entries that a rule, PART[:LAYERS]=PRECISION, stands for in a model that has these parts.
std::vector<PlanEntry> expand_rule(const std::string& rule, std::span<const PlanEntry> parts);

}  // namespace thinbit
