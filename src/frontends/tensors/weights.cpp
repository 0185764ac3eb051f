#include <algorithm>
#include <bit>
#include <cmath>

#include "frontends/tensors/builder.h"

namespace thinbit {
namespace {

// The format that keeps the codes of a [channels, inputs...] view, if there is one.
std::optional<WeightFormat> stored_format(const StoredCodes& codes, const View& view,
                                          int64_t array_count) {
  const Encoding encoding = codes.bits == 8   ? Encoding::int8
                            : codes.bits == 4 ? Encoding::int4
                                              : Encoding::int2;
  const Offsets offsets = codes.is_symmetric ? Offsets::none : Offsets::zero_point;
  if (codes.block == 0) {
    if (codes.channel_stride != 0 &&
        (view.shape[0] == 1 || view.strides[0] != codes.channel_stride))
      return std::nullopt;
    return WeightFormat{encoding, max_group, false, Scales::channel, offsets};
  }
  const bool fits = view.rank() == 2 && view.count() == array_count && view.offset == 0 &&
                    view.strides[1] == codes.channel_stride && codes.block >= min_group &&
                    std::has_single_bit(static_cast<uint64_t>(codes.block));
  if (!fits) return std::nullopt;
  return WeightFormat{encoding, static_cast<int>(std::min<int64_t>(codes.block, max_group)), false,
                      Scales::f32, offsets};
}

void recover_codes(const StoredCodes& codes, const WeightFormat& format, const float* values,
                   int64_t first, std::span<const int64_t> offsets, WeightRow& row) {
  row.reset(format, std::ssize(offsets));
  for (int64_t group = 0; group * format.group < row.inputs; ++group) {
    const int64_t begin = group * format.group;
    const float scale = codes.scale(first + offsets[begin]);
    const auto zero = static_cast<float>(codes.zero(first + offsets[begin]));
    (format.scales == Scales::channel ? row.scales.coarse[0] : row.scales.fine[group]) = scale;
    if (format.offsets == Offsets::zero_point) row.offsets.fine[group] = zero;
    for (int64_t i = begin; i < std::min(row.inputs, begin + format.group); ++i) {
      row.codes[i] = static_cast<uint8_t>(
          truncated(std::nearbyint(values[first + offsets[i]] / scale) + zero));
    }
  }
}

}  // namespace

// The weights are a constant [channels, inputs...]. Nothing reads them before they are packed.
Node* TensorBuilder::weight_matrix(const Tensor& weights, Part part, bool needs_exact_inputs,
                                   const std::string& node, const std::string& label) {
  const auto literal =
      std::dynamic_pointer_cast<const Literal>(held_in(Element::f32, weights).node->op);
  const View view = weights.view;
  const int64_t inputs = view.count() / view.shape[0];
  Role role{.part = part,
            .origins = {{label, node, std::vector<float>(view.shape[0], 1)}},
            .varies = literal->role.varies};
  if (auto format = literal->codes ? stored_format(*literal->codes, view, literal->type.count())
                                   : std::nullopt) {
    // bf16 holds the differences of bytes.
    if (needs_exact_inputs) format->activations = Activations::bf16;
    role.stored = {*format, *format};
  }
  View line = view.part(1, view.rank());
  line.offset = 0;
  std::vector<int64_t> offsets(inputs);
  for (int64_t i = 0; i < inputs; ++i) offsets[i] = line.offset_of(i);
  const auto read = [=, offsets = std::move(offsets)](const WeightFormat& wanted, int64_t channel,
                                                      WeightRow& row) {
    const float* const values = literal->array().values<float>().data();
    const int64_t first = view.offset + channel * view.strides[0];
    if (role.stored && literal->codes && wanted == role.stored->front().storage()) {
      return recover_codes(*literal->codes, wanted, values, first, offsets, row);
    }
    row.reset({Encoding::f32}, inputs);
    for (int64_t i = 0; i < inputs; ++i) row.values[i] = values[first + offsets[i]];
  };
  return graph.make<Constant>(
      {}, label, Type{Element::f32, {Symbol::none, view.shape[0]}, inputs, Packing{}}, read, role);
}

}  // namespace thinbit
