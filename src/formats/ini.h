// INI files, as sections of keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace thinbit {

inline constexpr int64_t max_ini_bytes = 16 << 20;

struct IniSection {
  // Both throw unless the key is there, and within the range.
  const std::string& text(const std::string& key) const;
  int64_t integer(const std::string& key, int64_t least, int64_t most) const;

  std::string source;  // The file and the section, for errors.
  std::map<std::string, std::string> values;
};

// By name, of which only the first 49 bytes count.
std::map<std::string, IniSection> read_ini(const std::filesystem::path& path);

}  // namespace thinbit
