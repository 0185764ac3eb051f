#include "hub/remote.h"

#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <functional>
#include <thread>

#include "base/json.h"
#include "base/progress.h"
#include "formats/checkpoint.h"
#include "hub/digest.h"

namespace thinbit {
namespace {

constexpr size_t sha1_digits = 40;
constexpr size_t sha256_digits = 64;
constexpr int max_fruitless_attempts = 3;

std::string either_header(const Response& response, const char* first, const char* second) {
  return response.header(response.headers.contains(first) ? first : second);
}

// W/"abc" and "abc" both give abc.
std::string hash_in_etag(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

bool has_hash(const File& file, const std::string& hash) {
  return hash == (hash.size() == sha256_digits ? sha256_of_file(file) : git_blob_hash(file));
}

void pause_after(int fruitless_attempts) {
  std::this_thread::sleep_for(std::chrono::milliseconds(300) * fruitless_attempts);
}

Response with_retries(const std::function<Response()>& request) {
  for (int attempt = 1;; ++attempt) {
    try {
      return request();
    } catch (const NetworkError& error) {
      if (error.unreachable || attempt == max_fruitless_attempts) throw;
    }
    pause_after(attempt);
  }
}

bool stays_inside_folder(const std::filesystem::path& name) {
  return name.is_relative() && !name.native().contains('\0') &&
         std::ranges::find(name, "..") == name.end();
}

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

}  // namespace

bool Listing::has_safetensors() const { return has(single_weights_name) || has(shard_index_name); }

bool Listing::has(std::string_view name) const {
  return std::ranges::find(files, name) != files.end();
}

Listing RemoteRepository::list(const std::string& revision) {
  const std::string source = "the list of files of " + id_;
  std::string body;
  const auto store = [&](int64_t /*offset*/, std::span<const std::byte> bytes) {
    require(std::ssize(body) <= max_json_bytes, "{} does not end", source);
    body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  const Response response = with_retries([&] {
    body.clear();
    return client_.get(fmt::format("/api/models/{}/revision/{}", id_, revision), 0, store);
  });
  if (response.status >= 300) fail_refused(response, "the list of files");

  const Json model = parse_json(body, source);
  Listing listing{text_at(model, "sha"), {}};
  require(is_hex(listing.commit, sha1_digits) && model.contains("siblings"),
          "the server gave no valid commit and files for {}: check HF_ENDPOINT and any proxy", id_);
  for (const Json& file : model["siblings"]) {
    const std::string name = text_at(file, "rfilename");
    if (stays_inside_folder(name)) listing.files.push_back(name);
  }
  return listing;
}

std::string RemoteRepository::url_path(const std::string& revision, const std::string& name) const {
  std::string path = fmt::format("/{}/resolve/{}", id_, revision);
  for (const auto& component : std::filesystem::path(name)) {
    path.append("/").append(escape_url(component));
  }
  return path;
}

std::optional<RemoteFile> RemoteRepository::describe(const std::string& revision,
                                                     const std::string& name) {
  const Response response = with_retries([&] { return client_.head(url_path(revision, name)); });
  // Mirrors send no error code.
  const std::string code = response.header("x-error-code");
  if (response.status == 404 && (code.empty() || code == "EntryNotFound")) return std::nullopt;
  if (response.status >= 400) fail_refused(response, name);

  RemoteFile file{name, response.header("x-repo-commit"),
                  hash_in_etag(either_header(response, "x-linked-etag", "etag")), -1};
  const std::string size = either_header(response, "x-linked-size", "content-length");
  std::from_chars(size.data(), size.data() + size.size(), file.bytes);
  require(is_hex(file.commit, sha1_digits) && file.bytes >= 0 &&
              (is_hex(file.hash, sha1_digits) || is_hex(file.hash, sha256_digits)),
          "the server gave no valid commit, hash and size for {} of {}: check HF_ENDPOINT and any "
          "proxy",
          name, id_);
  return file;
}

void RemoteRepository::download(const RemoteFile& file, const std::filesystem::path& destination) {
  const File partial(destination.string() + ".incomplete", O_RDWR | O_CREAT | O_NOFOLLOW);
  const bool resumed = partial.size() > 0;
  transfer(file, partial);
  bool intact = has_hash(partial, file.hash);
  if (!intact && resumed) {  // The fault may lie in what an earlier run left.
    partial.resize(0);
    transfer(file, partial);
    intact = has_hash(partial, file.hash);
  }
  if (!intact) {
    std::filesystem::remove(partial.path());
    fail("{} of {} arrived damaged: its hash is not {}", file.name, id_, file.hash);
  }
  partial.sync();
  std::filesystem::rename(partial.path(), destination);
}

void RemoteRepository::transfer(const RemoteFile& file, const File& partial) {
  Progress progress("Downloading " + file.name, file.bytes, Progress::Unit::bytes);
  const auto store = [&](int64_t offset, std::span<const std::byte> bytes) {
    const int64_t end = offset + std::ssize(bytes);
    require(end <= file.bytes, "the server sent more than the {} bytes of {}", file.bytes,
            file.name);
    partial.write_at(offset, bytes);
    progress.update(end);
  };

  int fruitless_attempts = 0;
  for (int64_t start = partial.size(); start < file.bytes; start = partial.size()) {
    std::string cause = "the server sent too little";
    try {
      const Response response = client_.get(url_path(file.commit, file.name), start, store);
      if (response.status >= 300) fail_refused(response, file.name);
    } catch (const NetworkError& error) {
      cause = error.what();
    }
    fruitless_attempts = partial.size() > start ? 0 : fruitless_attempts + 1;
    if (fruitless_attempts == max_fruitless_attempts) {
      throw NetworkError(fmt::format("{} stopped at {} of {}, and the next run resumes it: {}",
                                     file.name, format_bytes(start), format_bytes(file.bytes),
                                     cause));
    }
    pause_after(fruitless_attempts);
  }
}

void RemoteRepository::fail_refused(const Response& response, const std::string& name) const {
  const std::string code = response.header("x-error-code");
  const char* token_advice = client_.has_token() ? "check that your token gives access to it"
                                                 : "set HF_TOKEN to an access token";
  require(code != "GatedRepo", "{} is gated: accept its terms at {}/{}, and {}", id_,
          client_.endpoint(), id_, token_advice);
  require(
      code != "RevisionNotFound",
      "the hub lacks this revision of {0}: `thinbit pull {0}` gets the newest of its main branch",
      id_);
  // The hub answers 401 for an unknown model, so as not to reveal private ones.
  require(response.status != 401 && response.status != 403 && code != "RepoNotFound",
          "{} is neither a local folder nor a model that the hub offers you (HTTP {}): check the "
          "name or, if the model is private, {}",
          id_, response.status, token_advice);
  fail("the server refused {} of {} (HTTP {})", name, id_, response.status);
}

}  // namespace thinbit
