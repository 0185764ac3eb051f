#include "hub/model_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/file_lock.h"
#include "hub/digest.h"
#include "hub/settings.h"

// An entry is named <model>-<precision>-<contents>.safetensors, with a hash for each part, and its
// builder holds <model>-<precision>.lock. A rebuilt entry has a new name, so a path that has been
// returned can never come to hold other weights.

namespace thinbit {
namespace {

namespace fs = std::filesystem;

constexpr size_t hash_digits = 16;
constexpr size_t slot_length = 2 * hash_digits + 1;
constexpr const char* model_key = "thinbit.model";
constexpr const char* precision_key = "thinbit.precision";

std::string short_hash(std::string_view text) { return sha256(text).substr(0, hash_digits); }

std::string absolute_name(const std::string& path) {
  const fs::path name = fs::weakly_canonical(fs::absolute(path));
  return name.has_filename() ? name : name.parent_path();
}

std::string describe_contents(const CacheKey& key) {
  std::string text = key.recipe + '\0';
  for (const fs::path& source : key.sources) {
    // Device numbers change between boots, so the real path stands in for the device.
    if (struct stat status{}; stat(source.c_str(), &status) == 0) {
      text += fmt::format("{} {} {} {}.{}", fs::canonical(source).string(), status.st_ino,
                          status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    }
    text += '\0';
  }
  return text;
}

// The folder may hold other files too, and those are never touched.
bool is_entry_name(std::string_view name) {
  for (const char separator : {'-', '-', '.'}) {
    if (name.find(separator) != hash_digits || !is_hex(name.substr(0, hash_digits), hash_digits)) {
      return false;
    }
    name.remove_prefix(hash_digits + 1);
  }
  return name == "safetensors" || name == "safetensors.partial";
}

std::vector<fs::path> entry_files(std::string_view prefix) {
  std::vector<fs::path> paths;
  const fs::path folder = model_cache_folder();
  if (!fs::exists(folder)) return paths;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    const std::string name = file.path().filename();
    if (name.starts_with(prefix) && is_entry_name(name)) paths.push_back(file.path());
  }
  return paths;
}

CacheEntry read_entry(const fs::path& path) {
  std::error_code gone;
  const auto bytes = static_cast<int64_t>(fs::file_size(path, gone));
  CacheEntry damaged{"", "", path, gone ? 0 : bytes};
  if (path.extension() == ".partial") return damaged;
  try {
    Metadata metadata = SafetensorsFile(path).metadata();
    return {metadata[model_key], metadata[precision_key], path, bytes};
  } catch (const Error&) {
    return damaged;
  }
}

bool is_sound(const fs::path& path) { return !read_entry(path).model.empty(); }

FileLock lock_slot(const std::string& slot) {
  return FileLock(model_cache_folder() / (slot + ".lock"), "compile the model");
}

std::vector<CacheEntry> remove_entries(std::string_view prefix) {
  std::vector<CacheEntry> removed;
  for (const fs::path& path : entry_files(prefix)) {
    const FileLock lock = lock_slot(path.filename().string().substr(0, slot_length));
    CacheEntry entry = read_entry(path);
    if (fs::remove(path)) removed.push_back(std::move(entry));
  }
  return removed;
}

}  // namespace

std::string cached_name(const std::string& model) {
  return fs::exists(model) ? absolute_name(model) : model;
}

bool can_cache_models() {
  std::error_code error;
  fs::create_directories(model_cache_folder(), error);
  return !error && access(model_cache_folder().c_str(), W_OK) == 0;
}

fs::path cached_model(const CacheKey& key, const CacheBuilder& build) {
  const std::string model = cached_name(key.model);
  const std::string slot = short_hash(model) + "-" + short_hash(key.precision);
  const fs::path folder = model_cache_folder();
  fs::path path = folder / (slot + "-" + short_hash(describe_contents(key)) + ".safetensors");
  if (is_sound(path)) return path;

  require(can_cache_models(),
          "cannot write to the cache of compiled models at {}: set THINBIT_CACHE to another folder",
          folder.string());
  const FileLock lock = lock_slot(slot);
  if (is_sound(path)) return path;
  // Stale entries go first, to make room. A process that has mapped one keeps its pages.
  for (const fs::path& stale : entry_files(slot)) fs::remove(stale);
  build(path, {{model_key, model}, {precision_key, key.precision}});
  require(is_sound(path), "{} was not written with the cache's metadata", path.string());
  return path;
}

std::vector<CacheEntry> list_cached_models() {
  std::vector<CacheEntry> entries;
  for (const fs::path& path : entry_files("")) entries.push_back(read_entry(path));
  std::ranges::sort(entries, {}, [](const CacheEntry& entry) {
    return std::tie(entry.model, entry.precision, entry.path);
  });
  return entries;
}

std::vector<CacheEntry> remove_cached_model(const std::string& model) {
  require(!model.empty(), "the model's name is empty");
  std::vector<CacheEntry> removed = remove_entries(short_hash(cached_name(model)));
  // A folder that has been deleted since looks like an id.
  return removed.empty() ? remove_entries(short_hash(absolute_name(model))) : removed;
}

std::vector<CacheEntry> remove_all_cached_models() { return remove_entries(""); }

}  // namespace thinbit
