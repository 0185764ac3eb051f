#include "tensor/panel.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/formats.h"

namespace thinbit {
namespace {

TEST(Panel, EveryFormatGivesBackEveryChannelOfAPanel) {
  constexpr int64_t inputs = 300;
  constexpr int64_t channels = panel_channels + 1;
  for (const WeightFormat& format : all_formats()) {
    if (format != format.storage()) continue;
    const PanelLayout layout(format, inputs);
    std::vector<std::byte> matrix(layout.matrix_bytes(channels));
    for (int channel = 0; channel < channels; ++channel) {
      store_channel(layout, random_row(format, inputs, channel), channel, matrix.data());
    }
    for (int channel = 0; channel < channels; ++channel) {
      WeightRow stored = random_row(format, inputs, channel);
      WeightRow loaded;
      load_channel(layout, matrix.data(), channel, loaded);
      ASSERT_EQ(loaded.codes, stored.codes) << format.name();
      std::vector<float> weights(inputs);
      load_channel(layout, matrix.data(), channel, weights.data());
      stored.to_floats();
      loaded.to_floats();
      ASSERT_EQ(weights, stored.values) << format.name();
      ASSERT_EQ(loaded.values, stored.values) << format.name();
    }
  }
}

// Files hold these bytes, so the hashes must never change.
TEST(Panel, TheLayoutIsThatOfReleasedFiles) {
  const std::vector<std::pair<const char*, uint32_t>> hashes = {
      {"f32", 3742505846},
      {"f16", 2988675152},
      {"bf16", 920335158},
      {"int8 g128 f32-scales", 942345636},
      {"int7 g64", 2289052865},
      {"int6 g16 two-level", 3784205572},
      {"int5 g32 minimum", 3220529209},
      {"int4 g32 two-level minimum", 1174224305},
      {"int3 g16 bf16-scales zero-point", 2111249724},
      {"sign1 g128 channel-scales", 694277931},
      {"int2 g64 zero-point", 3232221857},
      {"nonlinear4 g32 two-level", 382678238}};
  for (const auto& [name, expected] : hashes) {
    const PanelLayout layout(WeightFormat::named(name), 300);
    std::vector<std::byte> matrix(layout.matrix_bytes(20));
    for (int channel = 0; channel < 20; ++channel) {
      store_channel(layout, random_row(layout.format, 300, channel), channel, matrix.data());
    }
    uint32_t hash = 0;
    for (const std::byte byte : matrix) hash = hash * 31 + static_cast<uint32_t>(byte);
    EXPECT_EQ(hash, expected) << name;
  }
}

TEST(WeightFormat, ANameReadsBack) {
  for (const WeightFormat& format : all_formats()) {
    EXPECT_EQ(WeightFormat::named(format.name()), format) << format.name();
  }
  for (const char* name : {"", "int4", "int4 g48", "f32 g32", "int9 g32", "int4 g32 minimum "}) {
    EXPECT_THAT([&] { PanelLayout(WeightFormat::named(name), 64); },
                fails_with("there is no weight format"));
  }
}

}  // namespace
}  // namespace thinbit
