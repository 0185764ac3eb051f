// A GGUF model's keys, as the configuration that transformers would have for it.
#pragma once

#include "formats/gguf.h"
#include "frontends/config.h"

namespace thinbit {

// The one tensor that belongs to the configuration.
inline constexpr const char* rope_divisors_name = "rope_freqs.weight";

// Throws if the file is no language model of a known architecture, or asks for maths that thinbit
// lacks.
Config gguf_config(const Gguf& gguf);

}  // namespace thinbit
