// The exception that bad input raises. Its message names the cause and, where it can, the cure.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace thinbit {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

// The arguments are evaluated even if the condition holds: keep them cheap in a hot loop.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) fail(message, std::forward<Args>(args)...);
}

}  // namespace thinbit
