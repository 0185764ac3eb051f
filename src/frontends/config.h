// Checked access to a JSON configuration. A key that is null counts as missing.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace thinbit {

inline constexpr int64_t max_config_size = int64_t{1} << 24;

class Config {
 public:
  static Config from_file(const std::filesystem::path& path);
  // Throws unless the JSON is an object.
  static Config from_json(nlohmann::json json, std::string source);

  // Names this object in errors.
  const std::string& source() const { return source_; }

  bool has(const std::string& key) const { return find(key) != nullptr; }
  bool is_null(const std::string& key) const;
  std::vector<std::string> keys() const;

  // Without a fallback, the key must be there. A size is from 1 to max_config_size.
  int64_t size(const std::string& key, std::optional<int64_t> fallback = {}) const;
  int64_t integer(const std::string& key, std::optional<int64_t> fallback = {}) const;
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  double positive(const std::string& key, std::optional<double> fallback = {}) const;
  bool flag(const std::string& key, bool fallback) const;
  std::string text(const std::string& key, std::optional<std::string> fallback = {}) const;

  // These are empty if the key is missing. One integer counts as a list of one.
  std::vector<int64_t> integers(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;
  Config object(const std::string& key) const;

  // For a setting that changes the maths in a way that thinbit does not know.
  [[noreturn]] void refuse(const std::string& key) const;

 private:
  Config(std::shared_ptr<const nlohmann::json> json, std::string source)
      : json_(std::move(json)), source_(std::move(source)) {}

  const nlohmann::json* find(const std::string& key) const;
  template <class T>
  T get(const std::string& key, const std::optional<T>& fallback, const char* kind) const;
  [[noreturn]] void fail_kind(const std::string& key, const char* kind) const;

  std::shared_ptr<const nlohmann::json> json_;
  std::string source_;
};

}  // namespace thinbit
