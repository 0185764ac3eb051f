// What a language model is built from, in the terms of transformers.
#pragma once

#include <filesystem>
#include <memory>

#include "formats/weights.h"
#include "frontends/config.h"

namespace thinbit {

struct ModelSource {
  Config config;
  std::shared_ptr<const Weights> weights;
};

// A Hugging Face checkpoint folder, of floats or quantized.
ModelSource open_checkpoint(const std::filesystem::path& folder);
// A GGUF file, or any part of a split one.
ModelSource open_gguf(const std::filesystem::path& path);

// The weights with the LoRA adapter in a PEFT folder merged in. Those that it changes are f32.
std::shared_ptr<const Weights> with_lora(std::shared_ptr<const Weights> base,
                                         const std::filesystem::path& folder);

}  // namespace thinbit
