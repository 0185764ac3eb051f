// One model's repository on the hub.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "hub/http.h"

namespace thinbit {

struct RemoteFile {
  std::string name;
  // Both are checked to be hashes, so they are safe as names in the cache.
  std::string commit;
  std::string hash;
  int64_t bytes = 0;
};

struct Listing {
  bool has(std::string_view name) const;
  bool has_safetensors() const;

  // These too are checked to be safe as names in the cache.
  std::string commit;
  std::vector<std::string> files;
};

class RemoteRepository {
 public:
  explicit RemoteRepository(std::string id) : id_(std::move(id)) {}

  const std::string& id() const { return id_; }

  Listing list(const std::string& revision);

  // Returns nullopt if the revision has no such file.
  std::optional<RemoteFile> describe(const std::string& revision, const std::string& name);

  // Continues "<destination>.incomplete", checks its hash and renames it. The caller holds the
  // lock.
  void download(const RemoteFile& file, const std::filesystem::path& destination);

 private:
  std::string url_path(const std::string& revision, const std::string& name) const;
  void transfer(const RemoteFile& file, const File& partial);
  [[noreturn]] void fail_refused(const Response& response, const std::string& name) const;

  std::string id_;
  HttpClient client_;
};

}  // namespace thinbit
