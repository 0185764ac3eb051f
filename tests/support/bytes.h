#pragma once

#include <string>

namespace thinbit {

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace thinbit
