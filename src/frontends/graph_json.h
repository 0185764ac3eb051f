// A fused graph as the JSON of a .thinbit file, and back. docs/file-format.md lists the ops.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "ir/graph.h"
#include "ops/sources.h"

namespace thinbit {

// The graph is tidy, and has not been lowered.
nlohmann::json graph_to_json(const Graph& graph);

// Gives the way to read a constant that has no reader yet, or throws if its bytes are not there.
using ConstantOpener = std::function<Constant::Reader(const Constant&)>;

// Checks each node by its shape rule. `source` names the JSON in errors.
Graph graph_from_json(const nlohmann::json& nodes, const std::string& source,
                      const ConstantOpener& open);

}  // namespace thinbit
