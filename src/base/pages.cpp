#include "base/pages.h"

#include <sys/mman.h>

#include "base/error.h"

namespace thinbit {

Pages::Pages(int64_t bytes) {
  if (bytes == 0) return;
  const auto size = static_cast<size_t>(bytes);
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(data != MAP_FAILED, "out of memory: cannot reserve {} bytes", bytes);
  madvise(data, size, MADV_HUGEPAGE);
  data_ = {static_cast<std::byte*>(data), Unmap{size}};
}

void Pages::Unmap::operator()(std::byte* data) const { munmap(data, bytes); }

}  // namespace thinbit
