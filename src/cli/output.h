// Standard output carries only results. Notes and progress go to standard error.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace thinbit {

// Writes and flushes. A failed write, as on a full disk, is an error.
void print_text(std::string_view text);

void print_json(const nlohmann::ordered_json& object);

}  // namespace thinbit
