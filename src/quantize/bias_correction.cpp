#include "quantize/bias_correction.h"

#include "base/sizes.h"
#include "quantize/grid_weights.h"
#include "quantize/rounding.h"
#include "tensor/panel.h"

namespace thinbit {

std::vector<float> bias_shift(const Constant& matrix, const LayerPlan& plan,
                              std::span<const float> means, ThreadPool& pool) {
  const int64_t inputs = matrix.type.columns;
  const PanelLayout layout(plan.is_static ? grid_format : plan.format, inputs);
  std::vector<float> shift(matrix.type.rows.size);
  pool.for_each(static_cast<int>(divide_up(std::ssize(shift), channel_unit)), [&](int piece, int) {
    ChannelPacker packer(layout);
    std::vector<std::byte> bytes(layout.matrix_bytes(channel_unit));
    std::vector<float> rounded(inputs);
    WeightRow row;
    const int64_t first = piece * channel_unit;
    for (int64_t channel = first; channel < std::min(std::ssize(shift), first + channel_unit);
         ++channel) {
      plan.is_static ? read_on_grid(matrix, *plan.grid, false, channel, row)
                     : matrix.read_row(layout.format.storage(), channel, row);
      packer.pack(row, channel - first, bytes.data());
      load_channel(layout, bytes.data(), channel - first, rounded.data());
      matrix.read_row({}, channel, row);
      const std::span<const float> exact = row.to_floats();
      double sum = 0;
      for (int64_t i = 0; i < inputs; ++i) {
        const int64_t place = i % std::ssize(means);
        sum += (exact[i] - (plan.is_static ? rounded[i] / plan.grid->scales[place] : rounded[i])) *
               means[place];
      }
      shift[channel] = static_cast<float>(sum);
    }
  });
  return shift;
}

}  // namespace thinbit
