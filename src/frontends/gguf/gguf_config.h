// A GGUF model's keys, as the configuration that transformers would have for it.
#pragma once

#include "formats/gguf.h"
#include "frontends/config.h"

namespace thinbit {

// Throws if the file is no language model of a known architecture, or asks for maths that thinbit
// lacks.
Config gguf_config(const Gguf& gguf);

}  // namespace thinbit
