// Builds the graph of a language model from its configuration. It reads no weights.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/model_source.h"
#include "ir/graph.h"

namespace thinbit {

struct LanguageModel {
  // Whether its own files hold any matrix as integers.
  bool is_quantized() const;
  double bits_per_weight(int64_t file_bytes) const {
    return 8 * static_cast<double>(file_bytes) / static_cast<double>(parameters);
  }

  // From token_input and position_input to logits_output (ops/sources.h), with f32 weights
  // and a bf16 KV cache.
  Graph graph;
  std::string architecture;
  int64_t parameters = 0;
  int64_t vocabulary = 0;
  int64_t context = 0;
  // The files that the graph's constants depend on.
  std::vector<std::filesystem::path> sources;
};

LanguageModel import_language_model(const ModelSource& source);

}  // namespace thinbit
