// The adapter_config.json of a PEFT folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "frontends/name_pattern.h"

namespace thinbit {

class LoraSettings {
 public:
  // Refuses an adapter that merging would not reproduce.
  explicit LoraSettings(const std::filesystem::path& path);

  int64_t rank(const std::string& module) const;
  // What the product of the module's two factors is multiplied by.
  float gain(const std::string& module) const;
  bool is_dora() const { return is_dora_; }

 private:
  struct ByModule {
    double of(const std::string& module) const;

    double fallback = 0;
    std::vector<std::pair<NamePattern, double>> exceptions;
  };

  ByModule rank_;
  ByModule alpha_;
  bool is_rank_stabilized_ = false;
  bool is_dora_ = false;
};

}  // namespace thinbit
