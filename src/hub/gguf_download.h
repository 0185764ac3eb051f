// A model in GGUF from a repository that may hold it at many precisions.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "hub/snapshot.h"

namespace thinbit {

// Both return the model's first part. Without a tag, the model must be the only one, in a
// repository that has no safetensors weights.
std::optional<std::filesystem::path> cached_gguf(const Snapshot& snapshot, const std::string& tag);
Download download_gguf(RemoteRepository& remote, const Listing& listing, const std::string& tag);

bool has_only_gguf_weights(const Listing& listing);

}  // namespace thinbit
