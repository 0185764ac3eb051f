// From any kind of model to a fused graph with a format for each matrix. It reads no weights.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/compiled_file.h"

namespace thinbit {

struct ModelOptions {
  PlanRequest plan = {};
  // Whether a float model runs at f32 by default, and not at int8.
  bool is_reference = false;
  std::vector<std::string> adapters = {};  // LoRA adapters to merge, in order.
  // Of the KV cache: f32 or bf16. The default is f32 if all the weights are.
  std::optional<Encoding> cache = {};
  int64_t context = 0;  // 0 takes the plan's, or else the model's own.
};

// `name` is a Hugging Face id, a checkpoint folder, or a GGUF or .thinbit file.
CompiledModel compile(const std::string& name, const ModelOptions& options, ThreadPool& pool);

}  // namespace thinbit
