// A graph's constants, packed in memory.
#pragma once

#include <cstring>

#include "quantize/pack_constants.h"
#include "runtime/executor.h"

namespace thinbit {

struct PackedWeights {
  PackedWeights(const Graph& graph, ThreadPool& pool) {
    const auto tensors = tensors_of(graph);
    for (const PackedTensor& tensor : tensors) {
      table[tensor.name] = memory.emplace_back(tensor.bytes).data();
    }
    pack_tensors(tensors, pool, [&](size_t index, int64_t offset, auto bytes) {
      std::memcpy(memory[index].data() + offset, bytes.data(), bytes.size());
    });
  }

  std::vector<Pages> memory;
  ConstantTable table;
};

}  // namespace thinbit
