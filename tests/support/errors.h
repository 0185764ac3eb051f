#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace thinbit {

// Matches a callable that throws an Error whose message contains `text`.
inline auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace thinbit
