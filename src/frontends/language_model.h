// Builds the graph of a language model from a Hugging Face checkpoint folder. It reads no weights.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace thinbit {

struct LanguageModel {
  // From token_input and position_input to logits_output (ops/sources.h), with f32 weights.
  Graph graph;
  std::string architecture;
  int64_t parameters = 0;
  int64_t vocabulary = 0;
  int64_t context = 0;
  // The files that the graph's constants depend on.
  std::vector<std::filesystem::path> sources;
};

// `cache` is the KV cache's encoding: f32 or bf16.
LanguageModel import_language_model(const std::filesystem::path& folder, Encoding cache);

}  // namespace thinbit
