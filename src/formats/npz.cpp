#include "formats/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace thinbit {
namespace {

constexpr std::string_view extension = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(const std::filesystem::path& path) {
  const File file(path);
  std::string start(std::min<int64_t>(file.size(), 64), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  refuse_lfs_pointer(start, path);
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  require(archive != nullptr, "cannot read {}: it is not an .npz archive, or is cut short",
          path.string());
  return archive;
}

// The size that the archive claims is not trusted, so memory grows only as bytes come.
std::string unpack(zip_t* archive, const zip_stat_t& entry, const std::filesystem::path& place) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!file) fail("cannot read {}: {}", place.string(), zip_strerror(archive));
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const int64_t count = zip_fread(file.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail("cannot read {}: {}", place.string(), zip_file_strerror(file.get()));
    bytes.append(chunk.data(), count);
    require(bytes.size() <= entry.size, "cannot read {}: it is longer than the archive says",
            place.string());
  }
  return bytes;
}

}  // namespace

std::map<std::string, NpyArray> read_npz(const std::filesystem::path& path, int64_t max_bytes) {
  const Archive archive = open_archive(path);
  std::map<std::string, NpyArray> arrays;
  uint64_t bytes_left = max_bytes;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) {
      fail("cannot read {}: {}", path.string(), zip_strerror(archive.get()));
    }
    std::string name = entry.name;
    if (!name.ends_with(extension)) continue;
    require(entry.size <= bytes_left,
            "{} unpacks to more than {} bytes; split it into several files", path.string(),
            max_bytes);
    bytes_left -= entry.size;
    const std::filesystem::path place = path.string() + "/" + name;
    name.resize(name.size() - extension.size());
    require(!arrays.contains(name), "{} has the array '{}' twice", path.string(), name);
    arrays[name] = parse_npy(unpack(archive.get(), entry, place), place);
  }
  require(!arrays.empty(), "{} holds no arrays", path.string());
  return arrays;
}

}  // namespace thinbit
