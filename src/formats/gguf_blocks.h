// GGUF's tensor types. Each is a weight format of thinbit's in another byte layout.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensor/weight_row.h"

namespace thinbit {

struct GgufType {
  uint32_t number;
  std::string_view name;
  int64_t block_weights;
  int64_t block_bytes;
  // With Scales::channel, the blocks have no scale: one f32 for the whole tensor follows them.
  WeightFormat format;
  // Fills a row that has been reset to `format`, from whole blocks.
  void (*unpack)(const uint8_t* blocks, WeightRow& row);
};

// Throws, with the type's name, if thinbit cannot read it.
const GgufType& gguf_type(uint32_t number);

}  // namespace thinbit
