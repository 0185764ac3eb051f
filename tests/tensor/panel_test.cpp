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
