// Standard output carries only results. Notes and progress go to standard error.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

namespace thinbit {

// Writes and flushes. A failed write, as on a full disk, is an error.
void print_text(std::string_view text);

// Throws if writing there would replace one of a model's own files.
void check_output(const std::filesystem::path& path,
                  const std::vector<std::filesystem::path>& sources);

void print_json(const nlohmann::ordered_json& object);

}  // namespace thinbit
