#include "hub/snapshot.h"

#include <fstream>
#include <utility>

#include "base/atomic_file.h"
#include "base/file_lock.h"
#include "formats/checkpoint.h"
#include "hub/digest.h"
#include "hub/settings.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

fs::path repository_folder(std::string id) {
  if (const size_t slash = id.find('/'); slash != id.npos) id.replace(slash, 1, "--");
  return hub_cache_folder() / ("models--" + id);
}

bool has_size(const fs::path& path, int64_t bytes) {
  std::error_code missing;
  return std::cmp_equal(fs::file_size(path, missing), bytes);
}

}  // namespace

Snapshot::Snapshot(const std::string& id, std::string commit)
    : repository_(repository_folder(id)), commit_(std::move(commit)) {}

std::optional<Snapshot> Snapshot::in_use(const std::string& id) {
  const fs::path reference = repository_folder(id) / "refs" / "main";
  if (!fs::exists(reference)) return std::nullopt;
  std::string commit = read_file(reference);
  commit.erase(commit.find_last_not_of("\r\n") + 1);
  if (!is_hex(commit, 40)) return std::nullopt;
  return Snapshot(id, std::move(commit));
}

Presence Snapshot::presence(const std::string& name) const {
  if (fs::exists(folder() / name)) return Presence::cached;
  return fs::exists(absences() / name) ? Presence::not_in_repository : Presence::unknown;
}

std::vector<std::string> Snapshot::cached_files() const {
  std::vector<std::string> names;
  std::error_code no_folder;
  for (const fs::path& path : fs::recursive_directory_iterator(folder(), no_folder)) {
    if (fs::is_regular_file(path)) names.push_back(path.lexically_relative(folder()));
  }
  return names;
}

void Snapshot::add(RemoteRepository& remote, const RemoteFile& file) const {
  const fs::path link = folder() / file.name;
  if (has_size(link, file.bytes)) return;

  const fs::path locks = repository_.parent_path() / ".locks" / repository_.filename();
  const fs::path blob = repository_ / "blobs" / file.hash;
  for (const fs::path& needed : {locks, blob.parent_path(), link.parent_path()})
    create_folder(needed);
  const FileLock lock(locks / (file.hash + ".lock"), "download " + file.name);
  if (has_size(link, file.bytes)) return;
  if (!has_size(blob, file.bytes)) remote.download(file, blob);
  if (has_size(link, file.bytes)) return;  // The link was there, and only its blob was bad.

  fs::remove(link);
  std::error_code no_links;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, no_links);
  // On a file system without links, huggingface_hub too keeps the file in the snapshot.
  if (no_links) fs::rename(blob, link);
}

bool Snapshot::fetch(RemoteRepository& remote, const std::string& name) const {
  const std::optional<RemoteFile> file = remote.describe(commit_, name);
  if (file) {
    add(remote, *file);
  } else {
    note_absence(name);
  }
  return file.has_value();
}

void Snapshot::note_absence(const std::string& name) const {
  // The note only saves a request, and the cache may be read-only.
  const fs::path path = absences() / name;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const std::ofstream note(path);
}

bool Snapshot::lacks_safetensors() const {
  return presence(std::string(single_weights_name)) == Presence::not_in_repository &&
         presence(std::string(shard_index_name)) == Presence::not_in_repository;
}

void Snapshot::note_no_safetensors() const {
  note_absence(std::string(single_weights_name));
  note_absence(std::string(shard_index_name));
}

void Snapshot::put_in_use() const {
  const fs::path reference = repository_ / "refs" / "main";
  if (fs::exists(reference) && read_file(reference) == commit_) return;
  create_folder(reference.parent_path());
  write_file(reference, commit_);
}

}  // namespace thinbit
