#include "quantize/pack_constants.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "base/sizes.h"
#include "ops/literal.h"
#include "quantize/rounding.h"

namespace thinbit {
namespace {

void pack_matrix(const PackedTensor& tensor, size_t index, ThreadPool& pool, const ByteSink& sink) {
  const PanelLayout layout(tensor.format, tensor.constant->type.columns);
  const int64_t channels = tensor.constant->type.rows.size;
  const int64_t piece_bytes = layout.matrix_bytes(layout.piece_channels);
  pool.for_each(static_cast<int>(divide_up(channels, layout.piece_channels)), [&](int piece, int) {
    ChannelPacker packer(layout);
    WeightRow row;
    std::vector<std::byte> bytes(piece_bytes);
    const int64_t first = piece * layout.piece_channels;
    for (int64_t channel = first; channel < std::min(channels, first + layout.piece_channels);
         ++channel) {
      read_finite(*tensor.constant, tensor.format.in_panels(), channel, row);
      packer.pack(row, channel - first, bytes.data());
    }
    sink(index, piece * piece_bytes, bytes);
  });
}

}  // namespace

void read_finite(const Constant& constant, const WeightFormat& wanted, int64_t index,
                 WeightRow& row) {
  constant.read_row(wanted, index, row);
  int bad = 0;
  const auto check = [&](std::initializer_list<std::span<const float>> lists) {
    for (const std::span<const float> values : lists) {
      for (const float value : values) bad |= std::abs(value) <= max_weight ? 0 : 1;
    }
  };
  if (row.format.is_integer()) {
    check({row.scales.coarse, row.scales.fine, row.offsets.coarse, row.offsets.fine});
  } else {
    check({row.values});
  }
  if (bad != 0) fail("the tensor {} holds NaN, infinity or a value above 1e30", constant.label);
}

std::vector<PackedTensor> tensors_of(const Graph& graph) {
  std::vector<PackedTensor> tensors;
  std::set<std::string> names;
  const std::vector<Node*> nodes = graph.nodes();
  for (const Phase phase : {generated_phase, prompt_phase}) {
    for (const Node* node : std::views::reverse(nodes)) {
      const auto* constant = node->as<Constant>();
      if (constant == nullptr || node->as<Literal>() != nullptr ||
          !names.insert(constant->tensor_name(phase)).second)
        continue;
      tensors.push_back({constant->tensor_name(phase), constant->tensor_bytes(phase), constant,
                         node->type.packing.value_or(Packing{})[phase].storage()});
    }
  }
  std::ranges::reverse(tensors);
  return tensors;
}

void pack_tensors(std::span<const PackedTensor> tensors, ThreadPool& pool, const ByteSink& sink) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    const PackedTensor& tensor = tensors[index];
    if (tensor.constant->type.packing) {
      pack_matrix(tensor, index, pool, sink);
      continue;
    }
    WeightRow row;
    read_finite(*tensor.constant, tensor.format, 0, row);
    row.to_floats();
    row.values.resize(tensor.bytes / sizeof(float));
    sink(index, 0, std::as_bytes(std::span(row.values)));
  }
}

}  // namespace thinbit
