// thinbit's own cache of compiled weights: $THINBIT_CACHE, or else thinbit/ in the user's cache
// folder. It holds one entry for each model and precision.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/safetensors.h"

namespace thinbit {

struct CacheKey {
  std::string model;  // As the user named it. All spellings of a local path are one model.
  std::string precision;
  std::string recipe;                          // Must change whenever the packing does.
  std::vector<std::filesystem::path> sources;  // Told apart by real path, inode, size and time.
};

// The one spelling that the cache has for an id or a path.
std::string cached_name(const std::string& model);

// Makes the folder if it can.
bool can_cache_models();

// Must write `path` with a SafetensorsWriter, and include `metadata`.
using CacheBuilder =
    std::function<void(const std::filesystem::path& path, const Metadata& metadata)>;

// The safetensors file for `key`, built first if it is missing, stale or cut short. Of several
// processes that ask at once, one builds and the others wait.
std::filesystem::path cached_model(const CacheKey& key, const CacheBuilder& build);

struct CacheEntry {
  std::string model;  // Empty, like the precision, if the file is damaged or unfinished.
  std::string precision;
  std::filesystem::path path;
  int64_t bytes = 0;
};

// Sorted by model and precision.
std::vector<CacheEntry> list_cached_models();

// Both return what they removed.
std::vector<CacheEntry> remove_cached_model(const std::string& model);
std::vector<CacheEntry> remove_all_cached_models();

}  // namespace thinbit
