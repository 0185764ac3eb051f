#include "base/mapped_file.h"

#include <sys/mman.h>

#include <utility>

namespace thinbit {

MappedFile::MappedFile(const File& file) {
  const auto size = static_cast<size_t>(file.size());
  if (size == 0) return;
  void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) file.fail_to("map");
  bytes_ = {static_cast<std::byte*>(data), size};
}

MappedFile::MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

MappedFile& MappedFile::operator=(MappedFile&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

void MappedFile::release_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace thinbit
