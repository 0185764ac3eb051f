// Runs a test on each instruction set that this CPU has, with buffers that end at a guard page.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/pages.h"
#include "base/sizes.h"
#include "kernels/kernels.h"
#include "support/random.h"

namespace thinbit {

class KernelTest : public testing::TestWithParam<const Kernels*> {
 protected:
  const Kernels& kernels = *GetParam();
};

#define FOR_EACH_ISA(suite)                                                                  \
  INSTANTIATE_TEST_SUITE_P(                                                                  \
      Isa, suite, testing::ValuesIn(available_kernels().begin(), available_kernels().end()), \
      [](const auto& each) {                                                                 \
        std::string name = each.param->name;                                                 \
        std::ranges::replace(name, '+', '_');                                                \
        return name;                                                                         \
      })

// Starts out as zeros. It is aligned to 64 bytes if its size is a multiple of that.
template <class T>
class Guarded : public std::span<T> {
 public:
  explicit Guarded(int64_t count) {
    const int64_t page = getpagesize();
    const int64_t bytes = round_up(count * int64_t{sizeof(T)}, page);
    pages_ = Pages(bytes + page);
    EXPECT_EQ(mprotect(pages_.data() + bytes, page, PROT_NONE), 0);
    std::span<T>::operator=({reinterpret_cast<T*>(pages_.data() + bytes) - count, size_t(count)});
  }
  explicit Guarded(const std::vector<T>& values) : Guarded(std::ssize(values)) {
    std::ranges::copy(values, this->begin());
  }
  std::vector<T> values() const { return {this->begin(), this->end()}; }

 private:
  Pages pages_;
};

}  // namespace thinbit
