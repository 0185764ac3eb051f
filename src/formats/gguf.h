// A model in GGUF: one file, or the parts NAME-00001-of-0000N.gguf to NAME-0000N-of-0000N.gguf.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "formats/gguf_header.h"

namespace thinbit {

// Reads no tensor's data, so it opens files of any tensor types.
class Gguf {
 public:
  // The path may be that of any part.
  explicit Gguf(const std::filesystem::path& path);

  // The first part's header, which has the model's keys.
  const GgufHeader& metadata() const { return first_; }
  // Those of all parts, by name.
  const std::map<std::string, GgufTensor>& tensors() const { return tensors_; }
  const std::vector<std::filesystem::path>& files() const { return paths_; }

 private:
  void add_part(const GgufHeader& part);

  GgufHeader first_;
  std::map<std::string, GgufTensor> tensors_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace thinbit
