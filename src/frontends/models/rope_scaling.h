// The rotary frequencies that a configuration asks for, in the spelling of transformers 4
// (rope_theta, rope_scaling) or 5 (rope_parameters). Plain, linear, llama3 and YaRN are known.
#pragma once

#include <string>
#include <vector>

#include "frontends/config.h"

namespace thinbit {

struct RopeSource {
  double default_theta = 10000;
  std::string layer_type = "full_attention";  // rope_parameters may have an entry for each.
  std::string theta_key = "rope_theta";
  bool takes_rope_scaling = true;
};

struct Rotation {
  std::vector<float> frequencies;
  float gain = 1;
  int64_t context = 0;  // How far the scaling reaches, if it says.
};

// `context` is the config's max_position_embeddings.
Rotation read_rotation(const Config& config, const RopeSource& source, int64_t head_width,
                       int64_t context);

}  // namespace thinbit
