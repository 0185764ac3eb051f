// A language model, compiled: its fused graph and its packed weights.
//
// The graph is built anew on each start, which takes milliseconds. The weights are packed on the
// first start, and only mapped after that.
#pragma once

#include <filesystem>
#include <string>

#include "base/mapped_file.h"
#include "engine/machine.h"
#include "frontends/language_model.h"
#include "generate/decoder.h"
#include "quantize/precision.h"

namespace thinbit {

struct ModelOptions {
  std::string precision{default_precision};
  std::string cache;    // f32 or bf16. Empty is bf16, or f32 with f32 weights.
  int64_t context = 0;  // 0 takes the model's own.
};

// How many tokens a run takes by default. More would not fit the activations in the L3 cache.
inline constexpr int64_t default_chunk = 512;

class Model {
 public:
  // `name` is a Hugging Face id or a folder. The machine must outlive the model.
  Model(const std::string& name, const ModelOptions& options, Machine& machine);

  const std::filesystem::path& folder() const { return folder_; }
  const LanguageModel& description() const { return imported_; }
  int64_t file_bytes() const { return std::ssize(weights_.bytes()); }

  // The model must outlive it.
  std::unique_ptr<Decoder> decoder(Capacity capacity) const;

 private:
  Machine& machine_;
  std::filesystem::path folder_;
  LanguageModel imported_;
  std::filesystem::path weights_path_;
  MappedFile weights_;
  ConstantTable constants_;
};

}  // namespace thinbit
