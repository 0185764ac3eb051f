#include "tensor/panel_layout.h"

#include <bit>
#include <utility>

#include "base/sizes.h"

namespace thinbit {
namespace {

constexpr int64_t float_input_unit = 4;

bool planes_fit(const WeightFormat& format) {
  const auto [channels, indexes, vector_bytes, run] = format.planes;
  return format.suits_planes() && channels <= max_tile_channels && channels % channel_unit == 0 &&
         run == vector_bytes && channels % (2 * vector_bytes) == 0 && indexes >= 4 &&
         format.group % (indexes * index_inputs) == 0;
}

}  // namespace

PanelLayout::PanelLayout(WeightFormat weight_format, int64_t input_count)
    : format(weight_format), inputs(input_count) {
  const EncodingTraits& traits = format.traits();
  bits = traits.bits;
  reach = traits.reach;
  lowest_level = level_of(traits, 0);
  level_step = level_of(traits, 1) - lowest_level;
  padded_inputs = round_up(inputs, float_input_unit);
  packed_row_bytes = padded_inputs * int64_t{sizeof(float)};
  if (format.is_integer()) {
    if (format.group < min_group || format.group > traits.max_group ||
        !std::has_single_bit(static_cast<unsigned>(format.group)) ||
        (traits.table != nullptr && format.offsets != Offsets::none) ||
        (format.has_planes() && !planes_fit(format))) {
      fail("there is no weight format '{}'", format.name());
    }
    groups = divide_up(inputs, format.group);
    padded_inputs = groups * format.group;
    packed_row_bytes = padded_inputs * (format.activations == Activations::int8 ? 1 : 4) +
                       groups * int64_t{sizeof(GroupFooter)};

    const auto take = [&](int64_t count, DType type) {
      return std::exchange(codes_offset, codes_offset + count * panel_channels * dtype_size(type));
    };
    const auto take_factors = [&] {
      return FactorTable{take(format.coarse_count(groups), format.coarse_type()),
                         take(format.fine_count(groups), format.fine_type())};
    };
    scales = take_factors();
    if (format.offsets == Offsets::minimum) offsets = take_factors();
    if (format.offsets == Offsets::zero_point) offsets.fine = take(groups, DType::u8);
    codes_offset = round_up(codes_offset, chunk_bytes);
  }
  panel_bytes = codes_offset + round_up(padded_inputs * panel_channels * bits / 8, chunk_bytes);
  factor_stride = panel_bytes;
  if (format.has_planes()) {
    piece_channels = format.planes.channels;
    factor_stride = codes_offset;
    planes_offset = piece_channels / panel_channels * codes_offset;
  }
}

int64_t PanelLayout::matrix_bytes(int64_t channels) const {
  return checked_multiply(round_up(channels, piece_channels) / panel_channels, panel_bytes);
}

}  // namespace thinbit
