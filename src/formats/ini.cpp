#include "formats/ini.h"

#include <ini.h>

#include <charconv>

#include "base/error.h"
#include "base/file.h"

namespace thinbit {

const std::string& IniSection::text(const std::string& key) const {
  const auto found = values.find(key);
  require(found != values.end(), "{} has no {}", source, key);
  return found->second;
}

int64_t IniSection::integer(const std::string& key, int64_t least, int64_t most) const {
  const std::string& digits = text(key);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require(error == std::errc{} && *end == '\0' && value >= least && value <= most,
          "{}: {} must be a whole number from {} to {}", source, key, least, most);
  return value;
}

std::map<std::string, IniSection> read_ini(const std::filesystem::path& path) {
  const std::string text = read_file(path, max_ini_bytes);
  require(!text.contains('\0'), "{} is not UTF-8 text", path.string());
  using Sections = std::map<std::string, IniSection>;
  Sections sections;
  const auto take = [](void* result, const char* section, const char* key, const char* value) {
    // An indented line would count as more of the key before it.
    return static_cast<int>(
        (*static_cast<Sections*>(result))[section].values.emplace(key, value).second);
  };
  const int bad_line = ini_parse_string(text.c_str(), take, &sections);
  require(bad_line == 0, "{}, line {}: expected [section], or a new key = value, not indented",
          path.string(), bad_line);
  for (auto& [name, section] : sections)
    section.source = fmt::format("{}, [{}]", path.string(), name);
  return sections;
}

}  // namespace thinbit
