// An ONNX model from a repository, with its external data, its tokenizer and its preprocessing.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "hub/snapshot.h"

namespace thinbit {

// "onnx" names the repository's main ONNX file, as no tag does, and a path names that file.
bool is_onnx_tag(const std::string& tag);

// Without a tag, the repository must have no safetensors weights. Only in offline mode does a
// model count that another program cached, perhaps without its small files.
std::optional<std::filesystem::path> cached_onnx(const Snapshot& snapshot, const std::string& tag);
Download download_onnx(RemoteRepository& remote, const Listing& listing, const std::string& tag);

bool has_only_onnx_weights(const Listing& listing);

}  // namespace thinbit
