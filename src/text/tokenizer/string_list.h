// Many short strings in one allocation.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace thinbit::tokenizing {

class StringList {
 public:
  void push_back(std::string_view text) {
    require(bytes_.size() + text.size() <= UINT32_MAX, "the tokens take more than 4 GB");
    bytes_ += text;
    bounds_.push_back(static_cast<uint32_t>(bytes_.size()));
  }

  size_t size() const { return bounds_.size() - 1; }

  std::string_view operator[](size_t index) const { return joined(index, 1); }

  // `count` neighbouring strings as one.
  std::string_view joined(size_t first, size_t count) const {
    return {bytes_.data() + bounds_[first], bounds_[first + count] - bounds_[first]};
  }

 private:
  std::string bytes_;
  std::vector<uint32_t> bounds_{0};
};

}  // namespace thinbit::tokenizing
