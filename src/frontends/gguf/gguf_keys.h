// The keys of a GGUF model, and what those that all architectures share mean to transformers.
#pragma once

#include "base/json.h"
#include "formats/gguf.h"
#include "frontends/config.h"

namespace thinbit {

// The one tensor that belongs to the configuration.
inline constexpr const char* rope_divisors_name = "rope_freqs.weight";

struct GgufKeys {
  // Throws if the file is not a model.
  explicit GgufKeys(const Gguf& file);

  // An architecture's keys start with its name.
  std::string key(const char* name) const { return architecture + "." + name; }
  bool has_tensor(const std::string& name) const { return gguf.tensors().contains(name); }
  void refuse_unless(const char* name, double neutral) const;

  const Gguf& gguf;
  const Config keys;
  std::string architecture;
};

Json common_config(const GgufKeys& from);

}  // namespace thinbit
