// Tells a Hugging Face id from a local path.
#pragma once

#include <optional>
#include <string>

namespace thinbit {

// owner/name, or owner/name:TAG for a model in GGUF.
struct ModelId {
  std::string repository;
  std::string tag;
};

// Returns nullopt for a folder or a file that exists, and throws if `model` is no id either.
std::optional<ModelId> parse_model_id(const std::string& model);

}  // namespace thinbit
