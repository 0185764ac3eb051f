#include "hub/model_id.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

#include "base/error.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// The hub's rule for an owner's or a repository's name.
bool is_hub_name(std::string_view name) {
  return !name.empty() && name.size() <= 96 && is_word_character(name.front()) &&
         is_word_character(name.back()) && !name.contains("--") && !name.contains("..") &&
         std::ranges::all_of(name,
                             [](char c) { return is_word_character(c) || c == '-' || c == '.'; });
}

bool has_model_file_extension(const fs::path& path) {
  const std::string extension = path.extension();
  return std::ranges::any_of(
      std::array{".gguf", ".onnx", ".thinbit", ".safetensors"},
      [&](const char* known) { return strcasecmp(extension.c_str(), known) == 0; });
}

}  // namespace

std::optional<ModelId> parse_model_id(const std::string& model) {
  std::error_code error;
  if (fs::exists(fs::status(model, error))) return std::nullopt;
  require(!model.starts_with("http://") && !model.starts_with("https://"),
          "{} is a URL: name a Hugging Face model as owner/name", model);
  require(!model.empty(), "the model's name is empty");
  const size_t colon = model.find(':');
  const std::string name = model.substr(0, colon);
  const size_t slash = name.find('/');
  const bool id = is_hub_name(name.substr(0, slash)) && is_hub_name(name.substr(slash + 1));
  require(id && !has_model_file_extension(name),
          "cannot open {}: {}. Nor is it a Hugging Face id, which reads owner/name", model,
          error.message());
  require(colon != model.size() - 1, "{} has no tag after its colon", model);
  return ModelId{name, colon == model.npos ? "" : model.substr(colon + 1)};
}

}  // namespace thinbit
