// The header of one GGUF file, of version 2 or 3. All of it is little-endian.
//
//   "GGUF", u32 version, u64 tensor count, u64 key count
//   each key     string, u32 type, value. A list's value is u32 type, u64 count, items
//   each tensor  string, u32 rank, u64 dimensions (innermost first), u32 type, u64 offset
//   data         from the next multiple of general.alignment
//
// A string is a u64 length and that many bytes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/mapped_file.h"
#include "tensor/dtype.h"

namespace thinbit {

struct GgufTensor {
  std::string name;
  Shape shape;  // Outermost first, as everywhere in thinbit.
  uint32_t type = 0;
  std::shared_ptr<const File> file;
  int64_t offset = 0;  // From the start of the file.
  int64_t room = 0;    // The bytes up to the next tensor or the end of the file.
};

// Values stay in the mapped file until they are asked for, and views live as long as the header.
class GgufHeader {
 public:
  explicit GgufHeader(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return file_->path(); }
  const std::vector<GgufTensor>& tensors() const { return tensors_; }

  bool has(std::string_view key) const { return values_.contains(key); }
  // Sorted.
  std::vector<std::string_view> keys() const;

  // T is int64_t (for any integer), double (for any number), bool or std::string_view, which need
  // not be valid UTF-8. Both throw if the key holds something else.
  template <class T>
  std::optional<T> get(std::string_view key) const;
  // Empty if the key is missing. One value counts as a list of one.
  template <class T>
  std::vector<T> list(std::string_view key) const;
  // Whatever the key holds, or null.
  nlohmann::json json(std::string_view key) const;

 private:
  class Cursor;
  struct Value {
    uint32_t type;
    bool is_list;
    uint64_t count;
    std::span<const std::byte> bytes;
  };

  void read_key(Cursor& cursor);
  void read_tensor(Cursor& cursor);
  void place_tensors(int64_t header_bytes);

  std::shared_ptr<const File> file_;
  MappedFile mapping_;
  std::map<std::string_view, Value> values_;
  std::vector<GgufTensor> tensors_;
};

}  // namespace thinbit
