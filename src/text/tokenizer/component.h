// One object of tokenizer.json, read with errors that name it and the field. This is also what
// keeps the JSON library out of the tokenizer's other files.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace thinbit::tokenizing {

// A field that is null counts as absent. An absent field without a fallback is an error.
class Component {
 public:
  // `path` names the object in errors, and is empty for the file's root. `json` must outlive this.
  Component(const nlohmann::json& json, std::string path);

  bool has(std::string_view key) const;
  Component object(std::string_view key) const;
  std::vector<Component> objects(std::string_view key) const;
  std::string text(std::string_view key, std::optional<std::string_view> fallback = {}) const;
  // A text of exactly one character.
  std::string character(std::string_view key) const;
  bool flag(std::string_view key, std::optional<bool> fallback = {}) const;
  double number(std::string_view key) const;
  std::vector<int64_t> integers(std::string_view key) const;
  // The id in ["spelling", id].
  int64_t token_id(std::string_view key) const;

  // The steps of the stage `key`, with each Sequence replaced by the steps in its field `list`.
  std::vector<Component> steps(std::string_view key, std::string_view list) const;

  // Throws an error that names the field and its value as not supported.
  [[noreturn]] void refuse(std::string_view key) const;

 private:
  using Test = bool (nlohmann::json::*)() const noexcept;
  const nlohmann::json& field(std::string_view key, Test test, std::string_view kind) const;
  std::string path_of(std::string_view key) const;

  const nlohmann::json* json_;
  std::string path_;
};

}  // namespace thinbit::tokenizing
