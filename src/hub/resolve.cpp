#include "hub/resolve.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <functional>
#include <optional>

#include "base/error.h"
#include "formats/checkpoint.h"
#include "hub/remote.h"
#include "hub/settings.h"
#include "hub/snapshot.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

constexpr std::array small_files{
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "additional_chat_templates/default.jinja",
    "additional_chat_templates/tool_use.jinja",
};

// The file without which a repository is of no use.
std::string essential_file(Needs needs) {
  return needs == Needs::tokenizer ? "tokenizer.json" : "config.json";
}

// Calls `obtain`, which says whether the file is now in `folder`, for each file that thinbit reads.
// Returns what is missing, if the model cannot do without it.
std::optional<std::string> obtain_files(const fs::path& folder, Needs needs,
                                        const std::function<bool(const std::string&)>& obtain) {
  for (const std::string name : small_files) {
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

// `revision` is a commit or "main".
fs::path download(const std::string& id, const std::string& revision, Needs needs, Trust trust) {
  RemoteRepository remote(id);
  const auto essential = remote.describe(revision, essential_file(needs));
  if (!essential) {
    fail("{} is neither a local folder nor a model on the hub that has a {}", id,
         essential_file(needs));
  }
  // The branch may move meanwhile, so every other file is asked for by commit.
  const Snapshot snapshot(id, essential->commit);
  const auto missing = obtain_files(snapshot.folder(), needs, [&](const std::string& name) {
    const Presence presence = snapshot.presence(name);
    if (trust == Trust::the_cache && presence != Presence::unknown) {
      return presence == Presence::cached;
    }
    const auto file =
        name == essential->name ? essential : remote.describe(snapshot.commit(), name);
    if (file) {
      snapshot.add(remote, *file);
    } else {
      snapshot.note_absence(name);
    }
    return file.has_value();
  });
  if (missing) fail("{} has no {}", id, *missing);
  // Last, so that a pull that is cut off leaves the old revision in use.
  if (revision == "main") snapshot.put_in_use();
  return snapshot.folder();
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// The hub's rule for an owner's or a repository's name.
bool is_hub_name(std::string_view name) {
  return !name.empty() && name.size() <= 96 && is_word_character(name.front()) &&
         is_word_character(name.back()) && name.find("--") == name.npos &&
         name.find("..") == name.npos && std::ranges::all_of(name, [](char c) {
           return is_word_character(c) || c == '-' || c == '.';
         });
}

bool has_model_file_extension(const fs::path& path) {
  const std::string extension = path.extension();
  return std::ranges::any_of(
      std::array{".gguf", ".onnx", ".thinbit", ".safetensors"},
      [&](const char* known) { return strcasecmp(extension.c_str(), known) == 0; });
}

// Returns true for a folder or a file and false for an id, and throws for anything else.
bool is_local(const std::string& model) {
  std::error_code error;
  const fs::file_status status = fs::status(model, error);
  if (fs::exists(status)) return true;
  require(!model.starts_with("http://") && !model.starts_with("https://"),
          "{} is a URL: name a Hugging Face model as owner/name", model);
  require(!model.empty(), "the model's name is empty");
  const size_t slash = model.find('/');
  const bool id = is_hub_name(model.substr(0, slash)) && is_hub_name(model.substr(slash + 1));
  require(id && !has_model_file_extension(model),
          "cannot open {}: {}. Nor is it a Hugging Face id, which reads owner/name", model,
          error.message());
  return false;
}

}  // namespace

fs::path resolve_model(const std::string& model, Needs needs) {
  if (is_local(model)) return model;
  const std::optional<Snapshot> cached = Snapshot::in_use(model);
  const CacheState state = cached ? state_of(*cached, needs) : CacheState{"files", false};
  const bool usable = !state.missing;
  if (usable && (state.certain || hub_is_offline())) return cached->folder();
  if (hub_is_offline()) {
    fail("{} is not a local folder, the cache at {} has no {} for it, and HF_HUB_OFFLINE is set",
         model, hub_cache_folder().string(), *state.missing);
  }
  try {
    return download(model, cached ? cached->commit() : "main", needs, Trust::the_cache);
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

fs::path pull_model(const std::string& model) {
  if (is_local(model)) return model;
  if (hub_is_offline()) return resolve_model(model, Needs::everything);
  try {
    return download(model, "main", Needs::everything, Trust::only_the_hub);
  } catch (const NetworkError& error) {
    fail("cannot download {}: {}", model, error.what());
  }
}

}  // namespace thinbit
