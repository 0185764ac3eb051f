#include "quantize/pack_constants.h"

#include <algorithm>
#include <cmath>

#include "base/sizes.h"
#include "quantize/rounding.h"

namespace thinbit {
namespace {

void read_checked(const Constant& constant, int64_t row, std::span<float> values) {
  constant.read_row(row, values);
  int bad = 0;
  for (const float value : values) bad |= std::abs(value) <= max_weight ? 0 : 1;
  if (bad != 0) fail("the tensor {} holds NaN, infinity or a value above 1e30", constant.label);
}

void pack_matrix(const Constant& constant, const WeightFormat& format, size_t index,
                 ThreadPool& pool, const ByteSink& sink) {
  const PanelLayout layout(format, constant.type.columns);
  const int64_t channels = constant.type.rows.size;
  const int64_t piece_bytes = layout.matrix_bytes(channel_unit);
  pool.for_each(static_cast<int>(divide_up(channels, channel_unit)), [&](int piece, int) {
    ChannelPacker packer(layout);
    std::vector<float> row(layout.inputs);
    std::vector<std::byte> bytes(piece_bytes);
    const int64_t first = piece * channel_unit;
    for (int64_t channel = first; channel < std::min(channels, first + channel_unit); ++channel) {
      read_checked(constant, channel, row);
      packer.pack(row, channel - first, bytes.data());
    }
    sink(index, piece * piece_bytes, bytes);
  });
}

}  // namespace

std::vector<const Constant*> constants_of(const Graph& graph) {
  std::vector<const Constant*> constants;
  for (const Node* node : graph.nodes()) {
    if (const auto* constant = node->as<Constant>()) constants.push_back(constant);
  }
  return constants;
}

void pack_constants(std::span<const Constant* const> constants, ThreadPool& pool,
                    const ByteSink& sink) {
  for (size_t index = 0; index < constants.size(); ++index) {
    const Constant& constant = *constants[index];
    if (const auto& format = constant.type.packing) {
      pack_matrix(constant, *format, index, pool, sink);
    } else {
      std::vector<float> row(constant.stored_bytes() / sizeof(float));
      read_checked(constant, 0, std::span(row).first(constant.type.columns));
      sink(index, 0, std::as_bytes(std::span(row)));
    }
  }
}

}  // namespace thinbit
