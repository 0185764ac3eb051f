#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace thinbit {
namespace {

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) file.fail_to("read");
  return status;
}

template <class Call>
ssize_t until_uninterrupted(const Call& call) {
  ssize_t result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

std::string read_all(const File& file, int64_t max_bytes) {
  const std::filesystem::path& path = file.path();
  const auto check_size = [&](int64_t size) {
    if (size > max_bytes) fail("{} is larger than the limit of {} bytes", path.string(), max_bytes);
  };
  // Pipes and the files in /proc report a size of 0, so only the end of the data is trusted.
  const int64_t size = S_ISDIR(status_of(file).st_mode) ? 0 : file.size();
  check_size(size);
  std::string bytes;
  bytes.reserve(size);
  std::array<char, 1 << 16> piece;
  while (true) {
    const ssize_t count =
        until_uninterrupted([&] { return read(file.descriptor(), piece.data(), piece.size()); });
    if (count < 0) file.fail_to("read");
    if (count == 0) return bytes;
    check_size(std::ssize(bytes) + count);
    bytes.append(piece.data(), count);
  }
}

}  // namespace

std::string read_file(const std::filesystem::path& path, int64_t max_bytes) {
  return read_all(File(path, O_RDONLY), max_bytes);
}

std::string read_standard_input(int64_t max_bytes) {
  return read_all(File::standard_input(), max_bytes);
}

File File::standard_input() { return {dup(STDIN_FILENO), "standard input"}; }

void refuse_lfs_pointer(std::string_view start, const std::filesystem::path& path) {
  require(!start.starts_with("version https://git-lfs"),
          "{} is a Git LFS pointer, not the file itself: run `git lfs pull` in its folder",
          path.string());
}

void create_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot create the folder {}: {}", folder.string(), error.message());
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(const std::filesystem::path& path) : File(path, O_RDONLY | O_NONBLOCK) {
  const auto mode = status_of(*this).st_mode;
  require(S_ISREG(mode), "cannot read {}: {}", path.string(),
          S_ISDIR(mode) ? "Is a directory" : "Not a regular file");
}

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

int64_t File::size() const { return status_of(*this).st_size; }

void File::read_at(int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count =
        until_uninterrupted([&] { return pread(descriptor_, out.data(), out.size(), offset); });
    if (count < 0) fail_to("read");
    if (count == 0) fail("{} is cut short: it ends after {} bytes", path_.string(), size());
    offset += count;
    out = out.subspan(count);
  }
}

void File::write_at(int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = until_uninterrupted(
        [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count <= 0) fail_to("write");
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void File::resize(int64_t bytes) const {
  if (ftruncate(descriptor_, bytes) != 0) fail_to("write");
}

void File::sync() const {
  if (fsync(descriptor_) != 0) fail_to("write");
}

void File::fail_to(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  fail("cannot {} {}: {}", action, path_.string(), cause);
}

}  // namespace thinbit
