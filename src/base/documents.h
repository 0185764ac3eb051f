// The small files that come with a model, such as its tokenizer and chat template, by the names
// that they have in a checkpoint folder. Other kinds of model hold them inside their own file.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "base/json.h"

namespace thinbit {

// Those of a folder that say how to run the model.
inline constexpr std::array document_names{
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "additional_chat_templates/default.jinja",
    "additional_chat_templates/tool_use.jinja",
    "preprocessor_config.json",
};
// All but the last, which is for images.
inline constexpr auto text_document_names =
    std::span(document_names).first<document_names.size() - 1>();

struct Document {
  std::string bytes;
  std::string place;  // Names it in errors.
};

struct Documents {
  static Documents in_folder(const std::filesystem::path& folder);

  // Throws if it is missing.
  Document get(const std::string& name) const;
  // A missing one is an empty object.
  Json json_object(const std::string& name) const;

  std::string model;  // The folder or the file, for errors.
  // Nullopt if the model has no such document.
  std::function<std::optional<Document>(const std::string& name)> find;
};

}  // namespace thinbit
