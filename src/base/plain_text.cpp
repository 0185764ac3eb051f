#include "base/plain_text.h"

namespace thinbit {

std::string plain_text(std::string bytes) {
  size_t kept = 0;
  for (size_t i = bytes.starts_with("\xef\xbb\xbf") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r' || bytes[i + 1] != '\n') bytes[kept++] = bytes[i];
  }
  bytes.resize(kept);
  return bytes;
}

}  // namespace thinbit
