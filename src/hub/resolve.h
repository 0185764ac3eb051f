// From the model that a user names to its folder or its file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace thinbit {

enum class Needs : uint8_t {
  tokenizer,   // With the chat template and the configurations.
  everything,  // The weights too.
  adapter,     // A PEFT adapter's configuration and weights.
};

// `model` is a local path or a Hugging Face id. An id whose files are all in the standard
// Hugging Face cache costs no network round trip; the missing ones are downloaded. An id of a model
// in GGUF or ONNX gives its first file.
std::filesystem::path resolve_model(const std::string& model, Needs needs);

// Whether it is an id whose weights are cached as safetensors. Makes no request.
bool is_cached_checkpoint(const std::string& model);

// Asks the hub for the newest revision of an id, and downloads what the cache lacks of it.
std::filesystem::path pull_model(const std::string& model);

}  // namespace thinbit
