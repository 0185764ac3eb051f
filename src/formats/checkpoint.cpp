#include "formats/checkpoint.h"

#include <array>
#include <climits>

#include "base/error.h"
#include "base/json.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

// A broken link counts, so that reading it reports the real cause.
bool is_present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= NAME_MAX && !name.starts_with('.') &&
         name.find_first_of(std::string_view("/\\\0", 3)) == std::string_view::npos;
}

[[noreturn]] void fail_without_weights(const fs::path& folder) {
  require(fs::is_directory(folder), "{} is not a folder", folder.string());
  for (const char* name : std::array{"pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    require(!is_present(folder / name),
            "{} has its weights only as {}, and thinbit reads no pickles: convert them to "
            "safetensors, as `save_pretrained` in transformers does",
            folder.string(), name);
  }
  fail("{} has no weights: it has neither {} nor {}", folder.string(), single_weights_name,
       shard_index_name);
}

}  // namespace

std::map<std::string, std::vector<std::string>> read_shard_index(const fs::path& path) {
  const Json index = read_json_object(path);
  const auto weight_map = index.find("weight_map");
  require(weight_map != index.end() && weight_map->is_object() && !weight_map->empty(),
          "{} has no `weight_map` of tensors to files", path.native());
  std::map<std::string, std::vector<std::string>> shards;
  for (const auto& [name, shard] : weight_map->get_ref<const Json::object_t&>()) {
    if (!shard.is_string() || !is_plain_name(shard.get<std::string>())) {
      fail("{} puts tensor {} in {:.200}, which is not the name of a file beside it", path.native(),
           name, shard.dump());
    }
    shards[shard.get<std::string>()].push_back(name);
  }
  return shards;
}

Checkpoint::Checkpoint(const fs::path& folder) {
  // The single file wins if there are both, as in transformers.
  if (is_present(folder / single_weights_name)) {
    add_file(folder / single_weights_name);
  } else if (is_present(folder / shard_index_name)) {
    paths_.push_back(folder / shard_index_name);
    for (const auto& [shard, names] : read_shard_index(paths_.front())) {
      add_shard(folder / shard, names);
    }
  } else {
    fail_without_weights(folder);
  }
}

Checkpoint Checkpoint::from_file(const fs::path& path) {
  Checkpoint checkpoint;
  checkpoint.add_file(path);
  return checkpoint;
}

void Checkpoint::add_file(const fs::path& path) {
  paths_.push_back(path);
  for (const TensorInfo& tensor : shards_.emplace_back(path).tensors()) {
    shard_by_tensor_.emplace(tensor.name, 0);
  }
}

void Checkpoint::add_shard(const fs::path& path, const std::vector<std::string>& names) {
  paths_.push_back(path);
  require(is_present(path), "{} is missing: {} puts tensor {} in it", path.native(),
          shard_index_name, names.front());
  const SafetensorsFile& file = shards_.emplace_back(path);
  for (const std::string& name : names) {
    require(file.find(name) != nullptr, "{} lacks tensor {}, which {} puts in it", path.native(),
            name, shard_index_name);
    shard_by_tensor_.emplace(name, shards_.size() - 1);
  }
}

const TensorInfo* Checkpoint::find(std::string_view name) const {
  const auto found = shard_by_tensor_.find(name);
  return found == shard_by_tensor_.end() ? nullptr : shards_[found->second].find(name);
}

std::vector<std::string> Checkpoint::names() const {
  std::vector<std::string> names;
  names.reserve(shard_by_tensor_.size());
  for (const auto& [name, shard] : shard_by_tensor_) names.push_back(name);
  return names;
}

void Checkpoint::read_floats(std::string_view name, int64_t first_element,
                             std::span<float> out) const {
  const auto found = shard_by_tensor_.find(name);
  require(found != shard_by_tensor_.end(), "{} has no tensor {}", paths_.front().native(), name);
  const SafetensorsFile& shard = shards_[found->second];
  shard.read_floats(*shard.find(name), first_element, out);
}

void Checkpoint::read_bytes(const TensorInfo& tensor, int64_t first_byte,
                            std::span<std::byte> out) const {
  shards_[shard_by_tensor_.at(tensor.name)].file().read_at(tensor.offset + first_byte, out);
}

}  // namespace thinbit
