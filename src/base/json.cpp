#include "base/json.h"

#include "base/error.h"
#include "base/file.h"

namespace thinbit {

Json parse_json(std::string_view text, std::string_view source) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail("{} is not valid JSON: {}", source, error.what());
  }
}

Json read_json_object(const std::filesystem::path& path) {
  Json json = parse_json(read_file(path), path.string());
  require(json.is_object(), "{} must hold a JSON object", path.string());
  return json;
}

}  // namespace thinbit
