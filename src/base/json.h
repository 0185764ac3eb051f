// JSON input, with errors that name the source and a bound on nesting.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace thinbit {

using Json = nlohmann::json;

inline constexpr int max_json_depth = 128;

// `source` names the text in errors.
Json parse_json(std::string_view text, std::string_view source);

// Reads a file that must hold one JSON object.
Json read_json_object(const std::filesystem::path& path);

}  // namespace thinbit
