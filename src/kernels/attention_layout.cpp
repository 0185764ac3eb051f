#include "kernels/attention_layout.h"

#include <cstring>

#include "base/sizes.h"
#include "tensor/half.h"

namespace thinbit {
namespace {

void put(float value, float* at) { *at = value; }
void put(float value, uint16_t* at) { *at = float_to_bf16(value); }

template <class Element>
void store_token(const CacheLayout& cache, const float* key, const float* value, uint64_t slot,
                 std::byte* head) {
  constexpr uint64_t per_lane = 4 / sizeof(Element);
  constexpr uint64_t lanes = panel_channels;
  const auto place = [](uint64_t lane, uint64_t input) {
    return (input / per_lane * lanes + lane) * per_lane + input % per_lane;
  };
  const auto width = static_cast<uint64_t>(cache.width);
  auto* keys = reinterpret_cast<Element*>(head + slot / lanes * cache.keys.panel_bytes);
  for (uint64_t i = 0; i < width; ++i) put(key[i], keys + place(slot % lanes, i));
  auto* values = reinterpret_cast<Element*>(head + cache.values_offset) + place(0, slot);
  for (uint64_t first = 0; first < width; first += lanes, values += lanes * block_tokens) {
    const uint64_t count = std::min(lanes, width - first);
    for (uint64_t i = 0; i < count; ++i) put(value[first + i], values + i * per_lane);
  }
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
    store_token<float>(*this, key, value, slot, head);
  } else {
    store_token<uint16_t>(*this, key, value, slot, head);
  }
}

}  // namespace thinbit
