// One self-contained page about a compiled model.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace thinbit {

// `report` is what `compile --json` prints after a calibration.
std::string html_report(const std::string& model, const nlohmann::ordered_json& report);

}  // namespace thinbit
