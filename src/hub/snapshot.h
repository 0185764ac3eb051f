// One revision of a model in the standard Hugging Face cache, which huggingface_hub shares.
//
//   models--owner--name/refs/main                   the commit in use
//   models--owner--name/blobs/<hash>                a file's bytes
//   models--owner--name/snapshots/<commit>/<file>   a link to its blob
//   models--owner--name/.no_exist/<commit>/<file>   empty: the commit has no such file
//   .locks/models--owner--name/<hash>.lock          held while a blob is fetched
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hub/remote.h"

namespace thinbit {

enum class Presence : uint8_t { cached, not_in_repository, unknown };

class Snapshot {
 public:
  Snapshot(const std::string& id, std::string commit);

  // The revision that refs/main names, if any.
  static std::optional<Snapshot> in_use(const std::string& id);

  const std::string& commit() const { return commit_; }
  std::filesystem::path folder() const { return repository_ / "snapshots" / commit_; }

  Presence presence(const std::string& name) const;
  std::vector<std::string> cached_files() const;

  // Asks for the file, and adds it or notes its absence. Returns whether it exists.
  bool fetch(RemoteRepository& remote, const std::string& name) const;
  void note_absence(const std::string& name) const;

  bool lacks_safetensors() const;
  void note_no_safetensors() const;

  // Points refs/main here.
  void put_in_use() const;

 private:
  // Downloads the file unless its blob is cached, and links it.
  void add(RemoteRepository& remote, const RemoteFile& file) const;
  std::filesystem::path absences() const { return repository_ / ".no_exist" / commit_; }

  std::filesystem::path repository_;
  std::string commit_;
};

struct Download {
  Snapshot snapshot;
  std::filesystem::path path;  // Its folder, or a file in it.
};

}  // namespace thinbit
