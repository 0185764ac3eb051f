#include "frontends/name_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

namespace thinbit {

NamePattern::NamePattern(std::string_view pattern, const std::string& source)
    : label_(fmt::format("{}: the regular expression '{:.200}'", source, pattern)) {
  int status = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                            PCRE2_ANCHORED, &status, &offset, nullptr),
              pcre2_code_free);
  require(code_ != nullptr, "{} is not valid", label_);
}

bool NamePattern::matches(std::string_view name) const {
  pcre2_match_data* match = pcre2_match_data_create(1, nullptr);
  const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(name.data()),
                                 name.size(), 0, 0, match, nullptr);
  pcre2_match_data_free(match);
  require(status >= PCRE2_ERROR_NOMATCH, "{} takes too long to match {}", label_, name);
  return status >= 0;
}

}  // namespace thinbit
