// How one KV head lies in a block of the cache.
//
// Both halves are float weight matrices (tensor/panel_layout.h), so attention runs on the matmul's
// register tile. The keys have a channel for each token; the values have an input for each token.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/panel_layout.h"

namespace thinbit {

inline constexpr int64_t block_tokens = 64;

struct CacheLayout {
  CacheLayout() = default;
  // `encoding` is f32 or bf16, and the width is even.
  CacheLayout(Encoding encoding, int64_t head_width);

  // `slot` is the token's place in the block.
  void store(const float* key, const float* value, int64_t slot, std::byte* head) const noexcept;

  int64_t width = 0;
  int64_t padded_width = 0;  // The values' channels.
  PanelLayout keys;
  PanelLayout values;
  int64_t values_offset = 0;
  int64_t head_bytes = 0;
};

}  // namespace thinbit
