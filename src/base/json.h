// JSON input, with errors that name the source and bounds on size and nesting. A leading byte
// order mark is skipped.
#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

namespace thinbit {

using Json = nlohmann::json;

inline constexpr int max_json_depth = 128;
inline constexpr int64_t max_json_bytes = int64_t{256} << 20;
// In one object. An ordered object finds a key by walking through all of them.
inline constexpr int max_ordered_json_keys = 4096;

// `source` names the text in errors.
Json parse_json(std::string_view text, std::string_view source);

// Keeps the order of each object's keys.
nlohmann::ordered_json parse_ordered_json(std::string_view text, std::string_view source);

Json parse_json_object(std::string_view text, std::string_view source);

// Reads a file that must hold one JSON object.
Json read_json_object(const std::filesystem::path& path);

}  // namespace thinbit
