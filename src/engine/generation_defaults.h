// How a model's own files say to generate with it.
#pragma once

#include "base/documents.h"
#include "generate/generate.h"

namespace thinbit {

// The sampling of generation_config.json, with the defaults of transformers, and every end token
// that it, config.json or the tokenizer's configuration names. `sample` overrides do_sample.
GenerationSettings read_generation_defaults(const Documents& documents, const Tokenizer& tokenizer,
                                            bool sample);

}  // namespace thinbit
