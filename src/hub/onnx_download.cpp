#include "hub/onnx_download.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/documents.h"
#include "base/error.h"
#include "hub/settings.h"

namespace thinbit {
namespace {

// Where Optimum and transformers.js put it.
constexpr std::array main_names{"onnx/model.onnx", "model.onnx"};

bool is_onnx_file(const std::string& name) { return name.ends_with(".onnx"); }

std::optional<std::string> choose_file(const std::vector<std::string>& files,
                                       const std::string& tag) {
  const auto is_listed = [&](const std::string& name) {
    return std::ranges::contains(files, name);
  };
  if (is_onnx_file(tag)) return is_listed(tag) ? std::optional(tag) : std::nullopt;
  const auto* const found = std::ranges::find_if(main_names, is_listed);
  return found == main_names.end() ? std::nullopt : std::optional<std::string>(*found);
}

// At the top of the repository, and beside the model.
std::vector<std::string> documents_for(const std::string& model) {
  std::vector<std::string> names(document_names.begin(), document_names.end());
  const std::filesystem::path folder = std::filesystem::path(model).parent_path();
  for (const char* name : document_names) {
    if (!folder.empty()) names.push_back(folder / name);
  }
  return names;
}

}  // namespace

bool is_onnx_tag(const std::string& tag) { return tag == "onnx" || is_onnx_file(tag); }

std::optional<std::filesystem::path> cached_onnx(const Snapshot& snapshot, const std::string& tag) {
  if (tag.empty() ? !snapshot.lacks_safetensors() : !is_onnx_tag(tag)) return std::nullopt;
  const std::optional<std::string> model = choose_file(snapshot.cached_files(), tag);
  if (!model || snapshot.presence(*model) != Presence::cached) return std::nullopt;
  for (const std::string& name : documents_for(*model)) {
    if (snapshot.presence(name) == Presence::unknown && !hub_is_offline()) return std::nullopt;
  }
  return snapshot.folder() / *model;
}

Download download_onnx(RemoteRepository& remote, const Listing& listing, const std::string& tag) {
  const std::optional<std::string> model = choose_file(listing.files, tag);
  if (!model) {
    std::vector<std::string> files;
    std::ranges::copy_if(listing.files, std::back_inserter(files), is_onnx_file);
    require(!files.empty(), "{} has no ONNX model", remote.id());
    fail("{0} has no {1}. Name an ONNX model as {0}:FILE, where FILE is {2}", remote.id(),
         is_onnx_file(tag) ? tag : main_names.back(), fmt::join(files, ", "));
  }
  const Snapshot snapshot(remote.id(), listing.commit);
  const auto fetch = [&](const std::string& name) {
    require(snapshot.fetch(remote, name), "{} has no {}", remote.id(), name);
  };
  // Exporters name external data as the model, with an ending such as "_data" or ".data".
  for (const std::string& name : listing.files) {
    if (name.starts_with(*model) && name != *model) fetch(name);
  }
  fetch(*model);
  // Last, so that the model counts as cached only with all its data.
  for (const std::string& name : documents_for(*model))
    listing.has(name) ? fetch(name) : snapshot.note_absence(name);
  if (tag.empty()) snapshot.note_no_safetensors();
  return {snapshot, snapshot.folder() / *model};
}

bool has_only_onnx_weights(const Listing& listing) {
  return std::ranges::any_of(listing.files, is_onnx_file) && !listing.has_safetensors();
}

}  // namespace thinbit
