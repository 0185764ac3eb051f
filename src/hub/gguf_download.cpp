#include "hub/gguf_download.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/checkpoint.h"
#include "hub/gguf_tags.h"

namespace thinbit {
namespace {

constexpr std::array safetensors_names{single_weights_name, shard_index_name};

std::string choose_model(const std::string& id, const Listing& listing, const std::string& tag) {
  const std::vector<std::string> models = models_with_tag(listing.files, tag);
  if (models.size() == 1) return models.front();
  const std::vector<std::string> tags = tags_of(listing.files);
  require(!tags.empty(), "{} has no model in GGUF: name it without a tag", id);
  require(!tag.empty(), "{0} has several models in GGUF. Name one as {0}:TAG, where TAG is {1}", id,
          fmt::join(tags, ", "));
  require(!models.empty(), "{} has no model with the tag {}. Its tags are {}", id, tag,
          fmt::join(tags, ", "));
  fail("{0} has several models with the tag {1}. Name one as {0}:FILE, where FILE is {2}", id, tag,
       fmt::join(models, ", "));
}

}  // namespace

std::optional<std::filesystem::path> cached_gguf(const Snapshot& snapshot, const std::string& tag) {
  const auto is_absent = [&](std::string_view name) {
    return snapshot.presence(std::string(name)) == Presence::not_in_repository;
  };
  if (tag.empty() && !std::ranges::all_of(safetensors_names, is_absent)) return std::nullopt;
  const std::vector<std::string> models = models_with_tag(snapshot.cached_files(), tag);
  if (models.size() != 1) return std::nullopt;
  for (const std::string& part : parts_of(models.front())) {
    if (snapshot.presence(part) != Presence::cached) return std::nullopt;
  }
  return snapshot.folder() / models.front();
}

Download download_gguf(RemoteRepository& remote, const Listing& listing, const std::string& tag) {
  const std::string model = choose_model(remote.id(), listing, tag);
  const std::vector<std::string> parts = parts_of(model);
  for (const std::string& part : parts)
    require(listing.has(part), "{} has no {}", remote.id(), part);
  const Snapshot snapshot(remote.id(), listing.commit);
  for (const std::string& part : parts) {
    require(snapshot.fetch(remote, part), "{} has no {}", remote.id(), part);
  }
  if (tag.empty()) {
    for (const std::string_view name : safetensors_names) snapshot.note_absence(std::string(name));
  }
  return {snapshot, snapshot.folder() / model};
}

bool has_only_gguf_weights(const Listing& listing) {
  return !models_with_tag(listing.files, "").empty() &&
         std::ranges::none_of(safetensors_names, [&](auto name) { return listing.has(name); });
}

}  // namespace thinbit
