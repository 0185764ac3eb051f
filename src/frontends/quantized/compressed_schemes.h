// The quantization_config of compressed-tensors: which integers each module has.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "frontends/config.h"
#include "frontends/name_pattern.h"

namespace thinbit {

struct IntegerScheme {
  int bits;
  bool is_symmetric;
  int64_t group_size;  // max_config_size if a scale covers a channel or more.
  bool has_one_scale;  // For the whole tensor.
};

class CompressedSchemes {
 public:
  explicit CompressedSchemes(const Config& config);

  // Throws if no group targets the module.
  const IntegerScheme& of(const std::string& module) const;

 private:
  std::string source_;
  std::map<std::string, IntegerScheme> by_target_;
  std::vector<std::pair<NamePattern, IntegerScheme>> by_pattern_;
};

}  // namespace thinbit
