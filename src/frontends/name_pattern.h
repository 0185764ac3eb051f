// The regular expressions with which configurations choose modules. They are written for Python,
// whose syntax is PCRE2's for all that a module's name needs.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace thinbit {

class NamePattern {
 public:
  // `source` names the configuration in errors.
  NamePattern(std::string_view pattern, const std::string& source);

  // As re.match: from the start of the name, but not necessarily to its end.
  bool matches(std::string_view name) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
  std::string label_;
};

}  // namespace thinbit
