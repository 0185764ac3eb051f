#include "text/tokenizer/unicode.h"

#include <utf8proc.h>

namespace thinbit::tokenizing {

size_t valid_utf8_length(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data() + at),
                                         static_cast<utf8proc_ssize_t>(text.size() - at), &code);
    if (length <= 0) break;
    at += static_cast<size_t>(length);
  }
  return at;
}

}  // namespace thinbit::tokenizing
