#include "text/tokenizer/component.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "text/tokenizer/unicode.h"

namespace thinbit::tokenizing {
namespace {

// Real stages have at most six steps. The pre-tokenizer recurses once for each.
constexpr size_t max_steps = 32;

void flatten(const Component& step, std::string_view list, std::vector<Component>& steps) {
  if (step.text("type") == "Sequence") {
    for (const Component& inner : step.objects(list)) flatten(inner, list, steps);
  } else {
    steps.push_back(step);
  }
}

}  // namespace

Component::Component(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {
  require(json.is_object(), "{} must be a JSON object", path_.empty() ? "the file" : path_.c_str());
}

bool Component::has(std::string_view key) const {
  const auto value = json_->find(key);
  return value != json_->end() && !value->is_null();
}

Component Component::object(std::string_view key) const {
  return {field(key, &Json::is_object, "an object"), path_of(key)};
}

std::vector<Component> Component::objects(std::string_view key) const {
  std::vector<Component> items;
  for (const Json& item : field(key, &Json::is_array, "a list")) {
    items.emplace_back(item, fmt::format("{}[{}]", path_of(key), items.size()));
  }
  return items;
}

std::string Component::text(std::string_view key, std::optional<std::string_view> fallback) const {
  if (fallback && !has(key)) return std::string(*fallback);
  return field(key, &Json::is_string, "a string").get<std::string>();
}

std::string Component::character(std::string_view key) const {
  std::string value = text(key);
  if (value.empty() || first_character(value).length != value.size()) refuse(key);
  return value;
}

bool Component::flag(std::string_view key, std::optional<bool> fallback) const {
  if (fallback && !has(key)) return *fallback;
  return field(key, &Json::is_boolean, "true or false").get<bool>();
}

double Component::number(std::string_view key) const {
  return field(key, &Json::is_number, "a number").get<double>();
}

std::vector<int64_t> Component::integers(std::string_view key) const {
  const Json& list = field(key, &Json::is_array, "a list");
  require(std::ranges::all_of(list, &Json::is_number_integer), "{} must hold integers",
          path_of(key));
  return list.get<std::vector<int64_t>>();
}

int64_t Component::token_id(std::string_view key) const {
  const Json& pair = field(key, &Json::is_array, "a list");
  require(pair.size() == 2 && pair[1].is_number_integer(), R"({} must be ["spelling", id])",
          path_of(key));
  return pair[1].get<int64_t>();
}

std::vector<Component> Component::steps(std::string_view key, std::string_view list) const {
  std::vector<Component> result;
  if (has(key)) flatten(object(key), list, result);
  require(result.size() <= max_steps, "{} has {} steps, and the limit is {}", path_of(key),
          result.size(), max_steps);
  return result;
}

void Component::refuse(std::string_view key) const {
  fail("{} {} is not supported", path_of(key), json_->value(key, Json()).dump());
}

const Json& Component::field(std::string_view key, Test test, std::string_view kind) const {
  if (!has(key)) fail("{} is missing", path_of(key));
  const Json& value = *json_->find(key);
  if (!(value.*test)()) fail("{} must be {}", path_of(key), kind);
  return value;
}

std::string Component::path_of(std::string_view key) const {
  return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
}

}  // namespace thinbit::tokenizing
