#include "tensor/bit_planes.h"

#include <cstring>

namespace thinbit {
namespace {

// Calls visit(input less `first`, plane, offset in the tile, shift) for each index of some inputs.
template <class Visit>
void each_index(const PlaneRow& place, int64_t first, int64_t count, Visit visit) {
  const auto [channels, indexes, vector_bytes, run] = place.tiles;
  const int64_t block_bytes = int64_t{indexes} * vector_bytes;
  const int64_t turn_bytes = int64_t{indexes} * channels * place.bits / 2;
  const int64_t turn_inputs = int64_t{indexes} * index_inputs;
  for (int plane = 0; plane < place.bits; ++plane) {
    const int64_t plane_row = (place.row / run * place.bits + plane) * run + place.row % run;
    const int shift = static_cast<int>(plane_row / vector_bytes % 2 * 4);
    int64_t turn = first / turn_inputs * turn_bytes + plane_row / vector_bytes / 2 * block_bytes +
                   plane_row % vector_bytes;
    for (int64_t input = 0; input < count; turn += turn_bytes) {
      for (int64_t at = 0; at < block_bytes; at += vector_bytes, input += index_inputs) {
        visit(input, plane, turn + at, shift);
      }
    }
  }
}

}  // namespace

// The product moves the low bit of byte i to bit 24 + i.
void PlaneRow::store(std::span<const uint8_t> codes, std::byte* tile) const {
  each_index(*this, 0, std::ssize(codes), [&](int64_t input, int plane, int64_t at, int shift) {
    uint32_t word = 0;
    std::memcpy(&word, &codes[input], sizeof word);
    tile[at] |= static_cast<std::byte>((word >> plane & each_byte) * 0x01020408 >> 24 << shift);
  });
}

void PlaneRow::load(const std::byte* tile, int64_t first, std::span<uint8_t> codes) const {
  each_index(*this, first, std::ssize(codes), [&](int64_t input, int plane, int64_t at, int shift) {
    uint32_t word = 0;
    std::memcpy(&word, &codes[input], sizeof word);
    word |= ((static_cast<uint32_t>(tile[at]) >> shift & 15) * index_spreader & each_byte) << plane;
    std::memcpy(&codes[input], &word, sizeof word);
  });
}

}  // namespace thinbit
