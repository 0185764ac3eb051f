#include "hub/resolve.h"

#include <array>
#include <cstdio>
#include <functional>
#include <optional>

#include "base/documents.h"
#include "base/error.h"
#include "formats/checkpoint.h"
#include "hub/gguf_download.h"
#include "hub/model_id.h"
#include "hub/onnx_download.h"
#include "hub/remote.h"
#include "hub/settings.h"
#include "hub/snapshot.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

constexpr std::array adapter_files{"adapter_config.json", "adapter_model.safetensors"};

// The file without which a repository is of no use.
std::string essential_file(Needs needs) {
  if (needs == Needs::adapter) return adapter_files.front();
  return needs == Needs::tokenizer ? "tokenizer.json" : "config.json";
}

// Calls `obtain`, which says whether the file is now in `folder`, for each file that thinbit reads.
// Returns what is missing, if the model cannot do without it.
std::optional<std::string> obtain_files(const fs::path& folder, Needs needs,
                                        const std::function<bool(const std::string&)>& obtain) {
  if (needs == Needs::adapter) {
    for (const std::string name : adapter_files) {
      if (!obtain(name)) return name;
    }
    return std::nullopt;
  }
  for (const std::string name : text_document_names) {
    if (!obtain(name) && name == essential_file(needs)) return name;
  }
  if (needs == Needs::tokenizer) return std::nullopt;
  // Shards in the cache show that there is no single file to ask for.
  const bool sharded = fs::exists(folder / shard_index_name);
  if (!sharded && obtain(std::string(single_weights_name))) return std::nullopt;
  if (!obtain(std::string(shard_index_name))) return "weights in safetensors files";
  for (const auto& [shard, tensors] : read_shard_index(folder / shard_index_name)) {
    if (!obtain(shard)) return shard;
  }
  return std::nullopt;
}

struct CacheState {
  std::optional<std::string> missing;
  // Otherwise another program filled the cache, and may have left out an optional file.
  bool certain = true;
};

CacheState state_of(const Snapshot& snapshot, Needs needs) {
  CacheState state;
  state.missing = obtain_files(snapshot.folder(), needs, [&](const std::string& name) {
    const Presence presence = snapshot.presence(name);
    state.certain &= presence != Presence::unknown;
    return presence == Presence::cached;
  });
  return state;
}

enum class Trust : uint8_t { the_cache, only_the_hub };

// The repository exists, but lacks a file that is needed.
class Unsuitable : public Error {
 public:
  using Error::Error;
};

Download download_folder(RemoteRepository& remote, const std::string& revision, Needs needs,
                         Trust trust) {
  const auto essential = remote.describe(revision, essential_file(needs));
  if (!essential) {
    throw Unsuitable(
        fmt::format("{} is neither a local folder nor a model on the hub that has a file {}",
                    remote.id(), essential_file(needs)));
  }
  // The branch may move meanwhile, so every other file is asked for by commit.
  const Snapshot snapshot(remote.id(), essential->commit);
  const auto missing = obtain_files(snapshot.folder(), needs, [&](const std::string& name) {
    const Presence presence = snapshot.presence(name);
    if (trust == Trust::the_cache && presence != Presence::unknown) {
      return presence == Presence::cached;
    }
    return snapshot.fetch(remote, name);
  });
  if (missing) throw Unsuitable(fmt::format("{} has no {}", remote.id(), *missing));
  return {snapshot, snapshot.folder()};
}

// `revision` is a commit or "main".
Download download_any(const ModelId& id, const std::string& revision, Needs needs, Trust trust) {
  RemoteRepository remote(id.repository);
  if (is_onnx_tag(id.tag)) return download_onnx(remote, remote.list(revision), id.tag);
  if (!id.tag.empty()) return download_gguf(remote, remote.list(revision), id.tag);
  try {
    return download_folder(remote, revision, needs, trust);
  } catch (const Unsuitable&) {
    if (needs == Needs::adapter) throw;
    const Listing listing = remote.list(revision);
    if (has_only_gguf_weights(listing)) return download_gguf(remote, listing, "");
    if (has_only_onnx_weights(listing)) return download_onnx(remote, listing, "");
    // `pull` takes whatever the repository is.
    if (trust == Trust::the_cache || !listing.has(adapter_files.front())) throw;
    return download_folder(remote, revision, Needs::adapter, trust);
  }
}

fs::path download(const ModelId& id, const std::string& revision, Needs needs, Trust trust) {
  const auto [snapshot, path] = download_any(id, revision, needs, trust);
  // Last, so that a pull that is cut off leaves the old revision in use.
  if (revision == "main") snapshot.put_in_use();
  return path;
}

}  // namespace

fs::path resolve_model(const std::string& model, Needs needs) {
  const std::optional<ModelId> id = parse_model_id(model);
  if (!id) return model;
  require(needs != Needs::adapter || id->tag.empty(), "{}: an adapter's id takes no tag", model);
  const std::optional<Snapshot> cached = Snapshot::in_use(id->repository);
  if (cached && needs != Needs::adapter) {
    if (const auto file = cached_gguf(*cached, id->tag)) return *file;
    if (const auto file = cached_onnx(*cached, id->tag)) return *file;
  }
  const CacheState state =
      cached && id->tag.empty() ? state_of(*cached, needs) : CacheState{"files", false};
  const bool usable = !state.missing;
  if (usable && (state.certain || hub_is_offline())) return cached->folder();
  if (hub_is_offline()) {
    fail("{} is not a local folder, the cache at {} has no {} for it, and HF_HUB_OFFLINE is set",
         model, hub_cache_folder().string(), *state.missing);
  }
  try {
    return download(*id, cached ? cached->commit() : "main", needs, Trust::the_cache);
  } catch (const Error& error) {
    if (usable) {
      const std::string note =
          fmt::format("Using the cached files of {}, unchecked: {}\n", model, error.what());
      std::fputs(note.c_str(), stderr);
      return cached->folder();
    }
    if (dynamic_cast<const NetworkError*>(&error) == nullptr) throw;
    fail("{} is not a local folder, and cannot be downloaded: {}", model, error.what());
  }
}

bool is_cached_checkpoint(const std::string& model) {
  const std::optional<ModelId> id = parse_model_id(model);
  if (!id || !id->tag.empty()) return false;
  const std::optional<Snapshot> cached = Snapshot::in_use(id->repository);
  return cached && !state_of(*cached, Needs::everything).missing;
}

fs::path pull_model(const std::string& model) {
  const std::optional<ModelId> id = parse_model_id(model);
  if (!id) return model;
  if (hub_is_offline()) return resolve_model(model, Needs::everything);
  try {
    return download(*id, "main", Needs::everything, Trust::only_the_hub);
  } catch (const NetworkError& error) {
    fail("cannot download {}: {}", model, error.what());
  }
}

}  // namespace thinbit
