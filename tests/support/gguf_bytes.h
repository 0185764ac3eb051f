// The pieces of a GGUF file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/bytes.h"

namespace thinbit::gguf_bytes {

inline std::string u32(uint32_t value) { return bytes_of(value); }
inline std::string u64(uint64_t value) { return bytes_of(value); }
inline std::string text(const std::string& value) { return u64(value.size()) + value; }

inline std::string key(const std::string& name, uint32_t type, const std::string& value) {
  return text(name) + u32(type) + value;
}

inline std::string matrix(const std::string& name, uint64_t rows, uint64_t inputs, uint32_t type,
                          uint64_t offset) {
  return text(name) + u32(2) + u64(inputs) + u64(rows) + u32(type) + u64(offset);
}

inline std::string file_of(const std::vector<std::string>& keys,
                           const std::vector<std::string>& tensors, size_t data_bytes = 0) {
  std::string bytes = "GGUF" + u32(3) + u64(tensors.size()) + u64(keys.size());
  for (const std::string& entry : keys) bytes += entry;
  for (const std::string& entry : tensors) bytes += entry;
  return bytes + std::string(-bytes.size() % 32 + data_bytes, '\1');
}

}  // namespace thinbit::gguf_bytes
