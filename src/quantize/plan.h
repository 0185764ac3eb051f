// A precision for each part of a model, in each layer and phase. docs/plans.md has the rules.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "frontends/language_model.h"
#include "quantize/plan_entries.h"

namespace thinbit {

// What a user asks for. Each member overrides those before it, and what is missing changes nothing.
struct PlanRequest {
  std::optional<Precision> precision = {};
  std::array<std::optional<Precision>, phase_count> by_phase = {};
  std::vector<PlanEntry> entries = {};
  std::vector<std::string> rules = {};
  std::optional<Activations> activations = {};
};

// What the cache entries of a plan say. Each is 0 if they do not.
struct CachePlan {
  int64_t group = 0;   // How many of a prompt's tokens run at once.
  int64_t growth = 0;  // For how many tokens at a time the cache makes room.
  int64_t context = 0;
};

inline constexpr int64_t max_group_tokens = 8192;

class Plan {
 public:
  // The default for a model: as stored if it is quantized, and otherwise int8.
  explicit Plan(const LanguageModel& model);

  // Throws, naming the entry or the rule, for one that does not fit the model or the others.
  void amend(const PlanRequest& request);

  // Gives each matrix of the graph its formats.
  void apply(Graph& graph) const;

  // Every part, as read_entries reads it.
  nlohmann::ordered_json to_json() const;
  // The precision that gives all these weights by itself, if there is one.
  std::optional<Precision> uniform() const;
  const CachePlan& cache() const { return cache_; }

 private:
  // Sorts as a plan is listed: layer by layer, and then the rest.
  struct Key {
    Key(PlanPart plan_part, int64_t part_index);
    auto operator<=>(const Key&) const = default;

    PlanPart section;
    int64_t index;
    PlanPart part;
  };

  std::vector<PlanEntry> weight_parts() const;
  void set_phase(Phase phase, Precision precision);
  Key checked_key(const PlanEntry& entry) const;
  void add_entries(std::span<const PlanEntry> entries);
  int64_t replace_cache(PlanPart part, const std::map<Key, const PlanEntry*>& given);

  std::map<Key, Precision> parts_;
  int64_t layers_ = 0;
  int64_t max_context_;
  CachePlan cache_;
};

}  // namespace thinbit
