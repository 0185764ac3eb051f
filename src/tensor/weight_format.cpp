#include "tensor/weight_format.h"

#include "base/sizes.h"

namespace thinbit {
namespace {

constexpr int64_t float_input_unit = 4;

constexpr std::array<float, max_group> make_signs() {
  constexpr std::array<uint64_t, 2> bits = {0x9e3779b97f4a7c15, 0xf39cc0605cedc834};
  std::array<float, max_group> signs{};
  for (int i = 0; i < max_group; ++i) signs[i] = (bits[i / 64] >> (i % 64)) % 2 == 0 ? 1 : -1;
  return signs;
}

int64_t code_bytes(const WeightFormat& format, int64_t inputs) {
  return inputs * panel_channels * format.bits() / 8;
}

}  // namespace

constexpr std::array<float, max_group> rotation_signs = make_signs();

int WeightFormat::bits() const {
  constexpr std::array bits_by_encoding = {32, 16, 8, 8, 8, 6, 4};
  return bits_by_encoding[static_cast<size_t>(encoding)];
}

std::string WeightFormat::name() const {
  if (!is_integer()) return encoding == Encoding::f32 ? "f32" : "bf16";
  return fmt::format("int{} g{}{}{}", encoding == Encoding::int7 ? 7 : bits(), group,
                     rotated ? " rotated" : "", is_bounded() ? " bounded" : "");
}

PanelLayout::PanelLayout(WeightFormat weight_format, int64_t input_count)
    : format(weight_format), inputs(input_count) {
  if (!format.is_integer()) {
    padded_inputs = round_up(inputs, float_input_unit);
    panel_bytes = code_bytes(format, padded_inputs);
    packed_row_bytes = padded_inputs * int64_t{sizeof(float)};
    return;
  }
  require(format.group == 32 || format.group == 64 || format.group == max_group,
          "a scale group must have 32, 64 or 128 inputs, not {}", format.group);
  groups = divide_up(inputs, format.group);
  padded_inputs = groups * format.group;
  panel_bytes = codes_offset(groups - 1) + code_bytes(format, format.group);
  packed_row_bytes = padded_inputs + groups * int64_t{sizeof(GroupFooter)};
}

int64_t PanelLayout::matrix_bytes(int64_t channels) const {
  return checked_multiply(round_up(channels, channel_unit) / panel_channels, panel_bytes);
}

int64_t PanelLayout::scales_offset(int64_t group) const {
  return codes_offset(group - group % 2) - chunk_bytes + group % 2 * chunk_bytes / 2;
}

int64_t PanelLayout::codes_offset(int64_t group) const {
  return (2 + group / 2) * chunk_bytes + code_bytes(format, group * format.group);
}

}  // namespace thinbit
