// The stages around a GGUF file's vocabulary. The file only names them, so these are the settings
// of the tokenizer.json that each family was converted from.
#pragma once

#include "base/json.h"
#include "formats/gguf_header.h"

namespace thinbit::tokenizing {

struct Pipeline {
  Json settings;  // Without added_tokens and post_processor.
  bool adds_bos;  // Unless the file says otherwise.
  bool normalizes_user_tokens = false;
};

Pipeline byte_level_pipeline(const GgufHeader& header);
Pipeline sentencepiece_pipeline(const GgufHeader& header);

}  // namespace thinbit::tokenizing
