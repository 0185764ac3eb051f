#include "base/atomic_file.h"

#include <sys/stat.h>

#include <cstdio>

#include "base/error.h"

namespace thinbit {
namespace {

namespace fs = std::filesystem;

fs::path file_to_replace(const fs::path& path) {
  std::error_code unknown;
  const fs::file_status status = fs::status(path, unknown);
  if (!fs::exists(status)) return path;
  // A rename would put a file in the place of a device such as /dev/null.
  require(fs::is_regular_file(status), "cannot write {}: it exists and is not a regular file",
          path.string());
  return fs::canonical(path);
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path)
    : path_(file_to_replace(path)), partial_(path_.string() + ".partial") {
  partial_.file().resize(0);
  // A private file stays private. Some file systems have no modes, so a failure is no error.
  if (struct stat old{}; stat(path_.c_str(), &old) == 0) {
    fchmod(partial_.file().descriptor(), (old.st_mode & ACCESSPERMS) | S_IWUSR);
  }
}

void AtomicFile::write_at(int64_t offset, std::span<const std::byte> bytes) const {
  if (committed_) fail("cannot write {}: it is already committed", path_.string());
  partial_.file().write_at(offset, bytes);
}

void AtomicFile::commit() {
  if (committed_) return;
  const File& file = partial_.file();
  file.sync();
  if (std::rename(file.path().c_str(), path_.c_str()) != 0) file.fail_to("rename");
  committed_ = true;
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write_at(0, std::as_bytes(std::span(bytes)));
  file.commit();
}

}  // namespace thinbit
