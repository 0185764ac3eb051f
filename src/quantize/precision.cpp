#include "quantize/precision.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "ir/pattern.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

constexpr WeightFormat plain_int8{Encoding::int8, 128, true};
// Twice as fast where sums are short, for twice the KL divergence.
constexpr WeightFormat bounded_int8{Encoding::int8_bounded, 64, true};

// A fifth faster where inputs are multiplied in pairs, for twice the KL divergence.
constexpr WeightFormat paired_int8{Encoding::int7, 128, true};
// At four bits, a rotation costs the weights more accuracy than it wins for the inputs.
constexpr WeightFormat int4{Encoding::int4, 64, false};

constexpr std::array<Precision, 4> precisions = {{
    {"f32", {Encoding::f32}, {Encoding::f32}, {Encoding::f32}},
    {"bf16", {Encoding::bf16}, {Encoding::bf16}, {Encoding::bf16}},
    {"int8", plain_int8, plain_int8, plain_int8},
    {"int4", int4, int4, {Encoding::int6, 64, true}},
}};

WeightFormat format_for(Role role, const Precision& precision) {
  if (role == Role::vocabulary) return precision.vocabulary;
  return role == Role::sensitive ? precision.sensitive : precision.body;
}

}  // namespace

Precision find_precision(std::string_view name, const Kernels& kernels) {
  const auto* found = std::ranges::find(precisions, name, &Precision::name);
  require(found != precisions.end(), "there is no precision {}; use f32, bf16, int8 or int4", name);
  Precision precision = *found;
  if (precision.body == plain_int8) {
    if (kernels.has_short_sums) precision.body = bounded_int8;
    if (kernels.has_pairs) precision.body = paired_int8;
  }
  return precision;
}

void apply_precision(Graph& graph, const Precision& precision) {
  const auto is_matrix = [](Node* node) { return node->type.packing.has_value(); };
  rewrite(graph, match<Constant>(is_matrix), [&](Node* node) {
    const Constant& weights = *node->as<Constant>();
    Type type = node->type;
    WeightFormat format = format_for(weights.role, precision);
    // Widths such as 576 would be padded.
    if (format.group == max_group && type.columns % max_group != 0) format.group /= 2;
    type.packing = format;
    return graph.make<Constant>({}, weights.label, type, weights.read_row, weights.role);
  });
}

}  // namespace thinbit
