// Zeroed memory straight from the kernel, which takes up room only once it is touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace thinbit {

class Pages {
 public:
  Pages() = default;
  explicit Pages(int64_t bytes);

  std::byte* data() const { return data_.get(); }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Unmap> data_{nullptr, Unmap{0}};
};

}  // namespace thinbit
