// The packed matrices of a graph, which serve it for all shapes of its inputs.
#pragma once

#include "base/pages.h"
#include "formats/model_file.h"
#include "quantize/pack_constants.h"
#include "runtime/executor.h"

namespace thinbit {

class WeightStore {
 public:
  explicit WeightStore(std::shared_ptr<const ModelFile> file = nullptr) : file_(std::move(file)) {}

  // Packs those that are neither here nor in the file, and puts them all into the table.
  void provide(std::span<const PackedTensor> tensors, ThreadPool& pool, ConstantTable& table);

 private:
  std::shared_ptr<const ModelFile> file_;
  std::vector<Pages> memory_;
  std::map<std::pair<std::string, int64_t>, const std::byte*> packed_;  // By name and size.
};

}  // namespace thinbit
