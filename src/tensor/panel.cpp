#include "tensor/panel.h"

#include <algorithm>
#include <cstring>

#include "tensor/half.h"

namespace thinbit {
namespace {

template <class T>
T load(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
void store(std::byte* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

float load_number(DType type, const std::byte* at) {
  if (type == DType::f32) return load<float>(at);
  if (type == DType::f16) return f16_to_float(load<uint16_t>(at));
  if (type == DType::bf16) return bf16_to_float(load<uint16_t>(at));
  return type == DType::i8 ? static_cast<float>(load<int8_t>(at)) : load<uint8_t>(at);
}

void store_number(DType type, std::byte* at, float value) {
  if (type == DType::f32) return store(at, value);
  if (type == DType::f16) return store(at, float_to_f16(value));
  if (type == DType::bf16) return store(at, float_to_bf16(value));
  store(at, static_cast<uint8_t>(static_cast<int>(value)));
}

// One channel's numbers in a table, as offsets from the start of the matrix.
struct Column {
  int64_t at(int64_t index) const { return first + index * stride; }
  float read(const std::byte* matrix, int64_t index) const {
    return load_number(type, matrix + at(index));
  }

  DType type;
  int64_t first;
  int64_t stride;
};

struct Channel {
  Channel(const PanelLayout& panel_layout, int64_t channel)
      : layout(panel_layout),
        format(layout.format),
        slot(channel % layout.piece_channels),
        piece((channel - slot) / panel_channels * layout.panel_bytes),
        panel(piece + slot / panel_channels * layout.factor_stride),
        lane(channel % panel_channels) {}

  Column column(DType type, int64_t offset) const {
    return {type, panel + offset + lane * dtype_size(type), panel_channels * dtype_size(type)};
  }
  Column coarse(PanelLayout::FactorTable table) const {
    return column(format.coarse_type(), table.coarse);
  }
  Column fine(PanelLayout::FactorTable table) const {
    return column(format.fine_type(), table.fine);
  }
  Column fine_offsets() const {
    return column(format.offsets == Offsets::minimum ? format.fine_type() : DType::u8,
                  layout.offsets.fine);
  }

  // Calls visit(column, values) for each table of a row's factors.
  template <class Row, class Visit>
  void each_table(Row& row, Visit visit) const {
    visit(coarse(layout.scales), row.scales.coarse);
    visit(fine(layout.scales), row.scales.fine);
    visit(coarse(layout.offsets), row.offsets.coarse);
    visit(fine_offsets(), row.offsets.fine);
  }

  // Calls visit(type, input, offset) for each weight of a float format.
  template <class Visit>
  void each_float(Visit visit) const {
    const auto run = [&](DType type, int64_t per_lane) {
      for (int64_t i = 0; i < layout.inputs; ++i) {
        visit(type, i, panel + i / per_lane * chunk_bytes + lane * 4 + i % per_lane * 2);
      }
    };
    if (format.encoding == Encoding::f32) return run(DType::f32, 1);
    format.encoding == Encoding::f16 ? run(DType::f16, 2) : run(DType::bf16, 2);
  }

  // The four codes of a step travel as the bytes of a word. For each word and plane, this calls
  // visit(first input, offset, shift in the plane, shift in the code, mask).
  template <class Visit>
  void each_plane(int64_t first, int64_t count, Visit visit) const {
    const int bits = layout.bits;
    for (int width = 8; width > 0; width /= 2) {
      if ((bits & width) == 0) continue;
      const int64_t lanes = width == 1 ? panel_channels / 2 : panel_channels;
      for (int step = 0; step < 4; ++step) {
        const auto [offset, shift, low_bits] = place_of_plane(bits, width, step);
        const int64_t start = panel + layout.codes_offset + offset + lane % lanes * 4;
        for (int64_t input = first; input < first + count; input += block_codes) {
          visit(input + int64_t{step} * 4, start + input * bits * panel_channels / 8,
                shift + lane / lanes * 4, low_bits, ((1U << width) - 1) * each_byte);
        }
      }
    }
  }

  // Sums of bytes widen into four vectors, so the channels of those take turns.
  PlaneRow plane_row() const {
    const int64_t lanes = format.planes.vector_bytes / 4;
    return {format.planes, layout.bits,
            slot - slot % (4 * lanes) + slot % lanes * 4 + slot / lanes % 4};
  }
  int64_t planes() const { return piece + layout.planes_offset; }

  uint32_t flips() const { return format.is_signed ? 128 * each_byte : 0; }

  // The codes start out as zeros.
  void load_codes(const std::byte* matrix, int64_t first, std::span<uint8_t> codes) const {
    if (format.has_planes()) return plane_row().load(matrix + planes(), first, codes);
    each_plane(first, std::ssize(codes),
               [&](int64_t input, int64_t at, int64_t from, int to, uint32_t mask) {
                 auto* word = reinterpret_cast<std::byte*>(&codes[input - first]);
                 store(word, load<uint32_t>(word) |
                                 ((load<uint32_t>(matrix + at) ^ flips()) >> from & mask) << to);
               });
  }

  const PanelLayout& layout;
  const WeightFormat& format;
  int64_t slot;  // In its piece.
  int64_t piece;
  int64_t panel;
  int64_t lane;
};

}  // namespace

void store_channel(const PanelLayout& layout, const WeightRow& row, int64_t channel,
                   std::byte* matrix) {
  const Channel place(layout, channel);
  if (!layout.format.is_integer()) {
    return place.each_float([&](DType type, int64_t input, int64_t at) {
      store_number(type, matrix + at, row.values[input]);
    });
  }
  place.each_table(row, [&](const Column& column, std::span<const float> values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      store_number(column.type, matrix + column.at(i), values[i]);
    }
  });
  if (layout.format.has_planes())
    return place.plane_row().store(row.codes, matrix + place.planes());
  const std::byte* codes = std::as_bytes(std::span(row.codes)).data();
  place.each_plane(
      0, layout.padded_inputs, [&](int64_t input, int64_t at, int64_t to, int from, uint32_t mask) {
        store(matrix + at, load<uint32_t>(matrix + at) |
                               ((load<uint32_t>(codes + input) ^ place.flips()) >> from & mask)
                                   << to);
      });
}

void load_channel(const PanelLayout& layout, const std::byte* matrix, int64_t channel,
                  WeightRow& row) {
  row.reset(layout.format.in_panels(), layout.inputs);
  if (!layout.format.is_integer()) return load_channel(layout, matrix, channel, row.values.data());
  const Channel place(layout, channel);
  place.each_table(row, [&](const Column& column, std::span<float> values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = column.read(matrix, i);
  });
  place.load_codes(matrix, 0, row.codes);
}

void load_channel(const PanelLayout& layout, const std::byte* matrix, int64_t channel,
                  float* weights) noexcept {
  const Channel place(layout, channel);
  const WeightFormat& format = layout.format;
  if (!format.is_integer()) {
    return place.each_float([&](DType type, int64_t input, int64_t at) {
      weights[input] = load_number(type, matrix + at);
    });
  }
  const auto factor = [&](PanelLayout::FactorTable table, int64_t group) {
    float product = 1;
    if (format.coarse_count(layout.groups) > 0) {
      product = place.coarse(table).read(matrix, format.coarse_index(group));
    }
    if (format.fine_count(layout.groups) > 0) product *= place.fine(table).read(matrix, group);
    return product;
  };
  for (int64_t group = 0; group < layout.groups; ++group) {
    const int64_t first = group * format.group;
    std::array<uint8_t, max_group> codes{};
    place.load_codes(matrix, first, std::span(codes).first(format.group));
    float offset = 0;
    if (format.offsets == Offsets::minimum) offset = factor(layout.offsets, group);
    if (format.offsets == Offsets::zero_point) offset = place.fine_offsets().read(matrix, group);
    std::array<float, max_group> values;
    dequantize_group(format, codes.data(), factor(layout.scales, group), offset, values.data());
    std::copy_n(values.data(), std::min<int64_t>(format.group, layout.inputs - first),
                weights + first);
  }
}

bool has_bounded_blocks(const PanelLayout& layout, const std::byte* matrix, int64_t channels) {
  // A lane of these is one half of a channel.
  using Halves = int16_t __attribute__((vector_size(16)));
  constexpr int64_t block_bytes = block_codes * panel_channels;
  Halves most{};
  for (int64_t first = 0; first < channels; first += panel_channels, matrix += layout.panel_bytes) {
    for (int64_t block = layout.codes_offset; block < layout.panel_bytes; block += block_bytes) {
      for (int64_t lane = 0; lane < chunk_bytes; lane += sizeof(Halves)) {
        Halves positive{};
        Halves total{};
        for (int64_t step = 0; step < block_bytes; step += chunk_bytes) {
          const auto pairs = load<Halves>(matrix + block + step + lane);
          for (const Halves levels : {((pairs & 255) ^ 128) - 128, pairs >> 8}) {
            positive += levels > 0 ? levels : Halves{};
            total += levels;
          }
        }
        for (const Halves sum : {positive, positive - total}) most = sum > most ? sum : most;
      }
    }
  }
  for (size_t i = 0; i < sizeof(Halves) / sizeof(int16_t); ++i) {
    if (most[i] > half_block_sum) return false;
  }
  return true;
}

}  // namespace thinbit
