#include "frontends/config.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"

namespace thinbit {
namespace {

bool holds(const Json& json, const int64_t* /*type*/) {
  // Some writers spell a whole number 32768.0.
  if (!json.is_number()) return false;
  const auto value = json.get<double>();
  return std::abs(value) < 0x1p53 && value == std::floor(value);
}
bool holds(const Json& json, const double* /*type*/) { return json.is_number(); }
bool holds(const Json& json, const bool* /*type*/) { return json.is_boolean(); }
bool holds(const Json& json, const std::string* /*type*/) { return json.is_string(); }

template <class T>
bool holds(const Json& json, const std::vector<T>* /*type*/) {
  return json.is_array() && std::ranges::all_of(json, [](const Json& item) {
           return holds(item, static_cast<const T*>(nullptr));
         });
}

std::string brief(const Json& json) {
  constexpr size_t longest = 80;
  const std::string text = json.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

}  // namespace

Config Config::from_file(const std::filesystem::path& path) {
  return from_json(read_json_object(path), path.string());
}

Config Config::from_json(Json json, std::string source) {
  require(json.is_object(), "{} must be a JSON object", source);
  return {std::make_shared<const Json>(std::move(json)), std::move(source)};
}

const Json* Config::find(const std::string& key) const {
  const auto found = json_->find(key);
  return found == json_->end() || found->is_null() ? nullptr : &*found;
}

bool Config::is_null(const std::string& key) const { return json_->contains(key) && !has(key); }

std::vector<std::string> Config::keys() const {
  std::vector<std::string> names;
  for (const auto& item : json_->items()) {
    if (!item.value().is_null()) names.push_back(item.key());
  }
  return names;
}

void Config::fail_kind(const std::string& key, const char* kind) const {
  fail("{}: {} must be {}, not {}", source_, key, kind, brief(json_->at(key)));
}

void Config::refuse(const std::string& key) const {
  fail("{}: thinbit does not support {} = {}", source_, key, brief(json_->at(key)));
}

template <class T>
T Config::get(const std::string& key, const std::optional<T>& fallback, const char* kind) const {
  const Json* value = find(key);
  if (value == nullptr) {
    if (!fallback) fail("{} has no {}", source_, key);
    return *fallback;
  }
  if (!holds(*value, static_cast<const T*>(nullptr))) fail_kind(key, kind);
  return value->get<T>();
}

int64_t Config::integer(const std::string& key, std::optional<int64_t> fallback) const {
  return get(key, fallback, "a whole number");
}

int64_t Config::size(const std::string& key, std::optional<int64_t> fallback) const {
  const int64_t value = integer(key, fallback);
  require(value >= 1 && value <= max_config_size, "{}: {} must be from 1 to {}, not {}", source_,
          key, max_config_size, value);
  return value;
}

double Config::number(const std::string& key, std::optional<double> fallback) const {
  return get(key, fallback, "a number");
}

double Config::positive(const std::string& key, std::optional<double> fallback) const {
  const double value = number(key, fallback);
  require(value > 0 && value < 1e30, "{}: {} must be above 0 and below 1e30, not {}", source_, key,
          value);
  return value;
}

bool Config::flag(const std::string& key, bool fallback) const {
  return get<bool>(key, fallback, "true or false");
}

std::string Config::text(const std::string& key, std::optional<std::string> fallback) const {
  return get(key, fallback, "a string");
}

std::vector<int64_t> Config::integers(const std::string& key) const {
  if (has(key) && !find(key)->is_array()) return {integer(key)};
  return get<std::vector<int64_t>>(key, std::vector<int64_t>{}, "a list of whole numbers");
}

std::vector<double> Config::numbers(const std::string& key) const {
  return get<std::vector<double>>(key, std::vector<double>{}, "a list of numbers");
}

std::vector<std::string> Config::texts(const std::string& key) const {
  return get<std::vector<std::string>>(key, std::vector<std::string>{}, "a list of strings");
}

Config Config::object(const std::string& key) const {
  const Json* value = find(key);
  if (value == nullptr) return {std::make_shared<const Json>(Json::object()), source_};
  if (!value->is_object()) fail_kind(key, "an object");
  return {std::shared_ptr<const Json>(json_, value), source_ + ": " + key};
}

}  // namespace thinbit
