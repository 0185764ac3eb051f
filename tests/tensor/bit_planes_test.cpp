#include "tensor/bit_planes.h"

#include <gtest/gtest.h>

#include "support/formats.h"
#include "tensor/panel.h"

namespace thinbit {
namespace {

// Walks the bytes in the order that T-MAC gives for 16-byte vectors and runs of 8 rows.
TEST(BitPlanes, TheOrderIsThatOfTMac) {
  constexpr int inputs = 128;
  for (const auto [bits, bm, kfactor] :
       {std::array{1, 64, 8}, {2, 128, 16}, {3, 192, 8}, {4, 128, 8}}) {
    std::minstd_rand random(bits);
    std::vector codes(bm / bits, std::vector<uint8_t>(inputs));
    std::vector<std::byte> tile(bm * inputs / 8);
    for (int row = 0; row < bm / bits; ++row) {
      for (uint8_t& code : codes[row]) code = random() % (1 << bits);
      PlaneRow{{bm / bits, kfactor, 16, 8}, bits, row}.store(codes[row], tile.data());
    }
    for (int at = 0; at < std::ssize(tile); ++at) {
      const int column = at / (bm / 2 * kfactor) * kfactor + at / 16 % kfactor;
      for (int bit = 0; bit < 8; ++bit) {
        const int plane_row = at / (16 * kfactor) % (bm / 32) * 32 + bit / 4 * 16 + at % 16;
        const int code = codes[plane_row / (8 * bits) * 8 + plane_row % 8][4 * column + bit % 4];
        ASSERT_EQ(static_cast<int>(tile[at]) >> bit & 1, code >> plane_row / 8 % bits & 1) << at;
      }
    }
  }
}

TEST(BitPlanes, EveryFormatGivesBackEveryChannel) {
  constexpr int64_t inputs = 300;
  constexpr int channels = 150;
  for (WeightFormat format : all_formats()) {
    if (!format.suits_planes()) continue;
    const int vector_bytes = 16 << format.group / 16 % 3;
    format.planes = {128, std::min(8, format.group / 4), vector_bytes, vector_bytes};
    const PanelLayout layout(format, inputs);
    std::vector<std::byte> matrix(layout.matrix_bytes(channels));
    for (int channel = 0; channel < channels; channel += 7) {
      store_channel(layout, random_row(format, inputs, channel), channel, matrix.data());
    }
    std::vector<float> weights(inputs);
    for (int channel = 0; channel < channels; channel += 7) {
      WeightRow stored = random_row(format, inputs, channel);
      stored.to_floats();
      load_channel(layout, matrix.data(), channel, weights.data());
      ASSERT_EQ(weights, stored.values) << format.name();
    }
  }
}

}  // namespace
}  // namespace thinbit
