// The parts of `bench` and `inspect` that all kinds of model share.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engine/machine.h"
#include "runtime/executor.h"

namespace thinbit {

// By phase, in order.
using Profiles = std::vector<std::pair<std::string, Profile>>;

// `figures` and `lines` are the same results for programs and for people.
void print_benchmark(const nlohmann::ordered_json& figures, const std::string& lines,
                     double load_ms, const Profiles& profiles, Machine& machine, bool as_json);

// Adds the ops to both, and to the text the report's "plan".
void print_inspection(nlohmann::ordered_json report, std::string text, const Graph& graph,
                      bool lists_nodes, bool as_json);

}  // namespace thinbit
