#include "hub/gguf_download.h"

#include <fmt/format.h>

#include "base/error.h"
#include "hub/gguf_tags.h"

namespace thinbit {
namespace {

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
  if (tag.empty() && !snapshot.lacks_safetensors()) return std::nullopt;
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
  if (tag.empty()) snapshot.note_no_safetensors();
  return {snapshot, snapshot.folder() / model};
}

bool has_only_gguf_weights(const Listing& listing) {
  return !models_with_tag(listing.files, "").empty() && !listing.has_safetensors();
}

}  // namespace thinbit
