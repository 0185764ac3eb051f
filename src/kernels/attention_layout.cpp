#include "kernels/attention_layout.h"

#include <bit>

#include "base/sizes.h"
#include "tensor/half.h"

namespace thinbit {
namespace {

// The word of a lane, from its one f32 or its two bf16 inputs.
template <Encoding Kind>
uint32_t word_of(const float* inputs) {
  if constexpr (Kind == Encoding::f32) return std::bit_cast<uint32_t>(inputs[0]);
  return float_to_bf16(inputs[0]) | uint32_t{float_to_bf16(inputs[1])} << 16;
}

template <Encoding Kind>
void store_token(const CacheLayout& cache, const float* key, const float* value, int64_t slot,
                 std::byte* head) {
  constexpr int64_t per_lane = Kind == Encoding::f32 ? 1 : 2;
  const int64_t width = cache.width;
  auto* keys = reinterpret_cast<uint32_t*>(head + slot / panel_channels * cache.keys.panel_bytes) +
               slot % panel_channels;
  auto* values =
      reinterpret_cast<uint32_t*>(head + cache.values_offset) + slot / per_lane * panel_channels;
  const int shift = slot % per_lane * 16;
  const auto store_panel = [&](int64_t first, int64_t count) {
    uint32_t words[panel_channels];
    for (int64_t i = 0; i < count / per_lane; ++i)
      words[i] = word_of<Kind>(key + first + i * per_lane);
    for (int64_t i = 0; i < count / per_lane; ++i)
      keys[(first / per_lane + i) * panel_channels] = words[i];
    uint32_t* __restrict lanes = values + first * block_tokens / per_lane;
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (Kind == Encoding::f32)
        lanes[i] = word_of<Kind>(value + first + i);
      else
        lanes[i] = (lanes[i] & 0xffff0000 >> shift) | uint32_t{float_to_bf16(value[first + i])}
                                                          << shift;
    }
  };
  int64_t first = 0;
  for (; first + panel_channels <= width; first += panel_channels)
    store_panel(first, panel_channels);
  store_panel(first, width - first);
}

}  // namespace

CacheLayout::CacheLayout(Encoding encoding, int64_t head_width)
    : width(head_width),
      padded_width(round_up(width, channel_unit)),
      keys({encoding}, width),
      values({encoding}, block_tokens),
      values_offset(keys.matrix_bytes(block_tokens)),
      head_bytes(values_offset + values.matrix_bytes(width)) {}

void CacheLayout::store(const float* key, const float* value, int64_t slot,
                        std::byte* head) const noexcept {
  if (keys.format.encoding == Encoding::f32) {
    store_token<Encoding::f32>(*this, key, value, slot, head);
  } else {
    store_token<Encoding::bf16>(*this, key, value, slot, head);
  }
}

}  // namespace thinbit
