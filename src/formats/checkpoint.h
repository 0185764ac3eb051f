// The weights in a Hugging Face checkpoint folder: model.safetensors, or else the shards that
// model.safetensors.index.json names. Other files, and tensors that the index omits, are ignored.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/safetensors.h"

namespace thinbit {

inline constexpr std::string_view single_weights_name = "model.safetensors";
inline constexpr std::string_view shard_index_name = "model.safetensors.index.json";

// The tensors' names by the shard that holds them. Each shard is a plain file name.
std::map<std::string, std::vector<std::string>> read_shard_index(const std::filesystem::path& path);

// Any number of threads may read at once.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& folder);
  // One safetensors file of any name.
  static Checkpoint from_file(const std::filesystem::path& path);

  // Null if there is no such tensor.
  const TensorInfo* find(std::string_view name) const;

  // Sorted.
  std::vector<std::string> names() const;

  // Every file that the weights depend on, the index included.
  const std::vector<std::filesystem::path>& files() const { return paths_; }

  // As SafetensorsFile::read_floats. Throws if there is no such tensor.
  void read_floats(std::string_view name, int64_t first_element, std::span<float> out) const;
  void read_floats(const TensorInfo& tensor, int64_t first_element, std::span<float> out) const {
    read_floats(tensor.name, first_element, out);
  }
  // The bytes must lie within the tensor.
  void read_bytes(const TensorInfo& tensor, int64_t first_byte, std::span<std::byte> out) const;

 private:
  Checkpoint() = default;
  void add_file(const std::filesystem::path& path);
  void add_shard(const std::filesystem::path& path, const std::vector<std::string>& names);

  std::vector<std::filesystem::path> paths_;
  std::vector<SafetensorsFile> shards_;
  std::map<std::string, size_t, std::less<>> shard_by_tensor_;
};

}  // namespace thinbit
