#include "frontends/language_model.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "frontends/models/architectures.h"

namespace thinbit {
namespace {

struct Architecture {
  std::string_view model_type;
  void (*build)(ModelBuilder&);
  int64_t default_context;
};

constexpr std::array<Architecture, 7> architectures = {{
    {"bitnet", build_bitnet, 2048},
    {"gemma3_text", build_gemma3, 131072},
    {"lfm2", build_lfm2, 128000},
    {"llama", build_llama, 2048},
    {"mistral", build_mistral, 131072},
    {"qwen2", build_qwen2, 32768},
    {"qwen3", build_qwen3, 32768},
}};

const Architecture& architecture_of(const Config& config) {
  const std::string type = config.text("model_type");
  std::string known;
  for (const Architecture& architecture : architectures) {
    if (architecture.model_type == type) return architecture;
    known += (known.empty() ? "" : ", ") + std::string(architecture.model_type);
  }
  fail("{}: unknown architecture '{}'; thinbit runs {}", config.source(), type, known);
}

}  // namespace

bool LanguageModel::is_quantized() const {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    const auto* constant = node->as<Constant>();
    return constant != nullptr && constant->role.stored &&
           std::ranges::any_of(*constant->role.stored, &WeightFormat::is_integer);
  });
}

LanguageModel import_language_model(const ModelSource& source) {
  const Config& config = source.config;
  const Architecture& architecture = architecture_of(config);
  // A classifier or a reward model has the same model_type, and no output head.
  for (const std::string& name : config.texts("architectures")) {
    if (name.contains("Classification")) config.refuse("architectures");
    // It is called a Llama, but its own code adds norms and rounds the weights.
    if (name == "BitnetForCausalLM") config.refuse("architectures");
  }

  LanguageModel model;
  model.architecture = architecture.model_type;
  model.context = config.size("max_position_embeddings", architecture.default_context);
  ModelBuilder builder(model, source);
  architecture.build(builder);
  source.weights->check_all_used();
  model.graph.tidy();
  return model;
}

}  // namespace thinbit
