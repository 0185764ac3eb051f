// A function for each model_type. Defaults for missing keys are those of transformers.
#pragma once

#include "frontends/models/builder.h"

namespace thinbit {

void build_bitnet(ModelBuilder& model);
void build_gemma3(ModelBuilder& model);
void build_lfm2(ModelBuilder& model);
void build_llama(ModelBuilder& model);
void build_mistral(ModelBuilder& model);
void build_qwen2(ModelBuilder& model);
void build_qwen3(ModelBuilder& model);

}  // namespace thinbit
