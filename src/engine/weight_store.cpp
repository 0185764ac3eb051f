#include "engine/weight_store.h"

#include <algorithm>

#include "engine/compiled_file.h"

namespace thinbit {

void WeightStore::provide(std::span<const PackedTensor> tensors, ThreadPool& pool,
                          ConstantTable& table) {
  std::vector<PackedTensor> missing;
  std::vector<int64_t> offsets = {0};
  for (const PackedTensor& tensor : tensors) {
    const std::byte*& data = packed_[{tensor.name, tensor.bytes}];
    if (data == nullptr && file_) data = find_tensor(*file_, tensor.name, tensor.bytes);
    if (data != nullptr) continue;
    missing.push_back(tensor);
    offsets.push_back(offsets.back() + tensor.bytes);
  }
  Pages memory(offsets.back());
  pack_tensors(missing, pool, [&](size_t index, int64_t offset, std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, memory.data() + offsets[index] + offset);
  });
  for (size_t i = 0; i < missing.size(); ++i)
    packed_[{missing[i].name, missing[i].bytes}] = memory.data() + offsets[i];
  if (!missing.empty()) memory_.push_back(std::move(memory));
  for (const PackedTensor& tensor : tensors)
    table[tensor.name] = packed_.at({tensor.name, tensor.bytes});
}

}  // namespace thinbit
