#include "quantize/precision.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "ir/pattern.h"
#include "ops/indexing.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

constexpr WeightFormat plain_int8{Encoding::int8, 128, true};
// Twice as fast where sums are short, for twice the KL divergence.
constexpr WeightFormat bounded_int8{Encoding::int8_bounded, 64, true};

constexpr std::array<Precision, 4> precisions = {{
    {"f32", {Encoding::f32}, {Encoding::f32}},
    {"bf16", {Encoding::bf16}, {Encoding::bf16}},
    {"int8", plain_int8, plain_int8},
    // At four bits, a rotation costs the weights more accuracy than it wins for the inputs.
    {"int4", {Encoding::int4, 64, false}, {Encoding::int6, 64, true}},
}};

bool reaches_output(const Node* node) {
  return std::ranges::any_of(node->users, [](const Node* user) {
    return user->as<Output>() != nullptr ||
           (user->as<SelectOutputs>() != nullptr && reaches_output(user));
  });
}

bool spans_vocabulary(const Node* weights) {
  return std::ranges::any_of(weights->users, [](const Node* user) {
    return user->as<Embedding>() != nullptr || reaches_output(user);
  });
}

}  // namespace

Precision find_precision(std::string_view name, const Kernels& kernels) {
  const auto* found = std::ranges::find(precisions, name, &Precision::name);
  require(found != precisions.end(), "there is no precision {}; use f32, bf16, int8 or int4", name);
  Precision precision = *found;
  if (kernels.has_short_sums && precision.body == plain_int8) precision.body = bounded_int8;
  return precision;
}

void apply_precision(Graph& graph, const Precision& precision) {
  const auto is_matrix = [](Node* node) { return node->type.packing.has_value(); };
  rewrite(graph, match<Constant>(is_matrix), [&](Node* node) {
    const Constant& weights = *node->as<Constant>();
    Type type = node->type;
    WeightFormat format = spans_vocabulary(node) ? precision.vocabulary : precision.body;
    // Widths such as 576 would be padded.
    if (format.group == max_group && type.columns % max_group != 0) format.group /= 2;
    type.packing = format;
    return graph.make<Constant>({}, weights.label, type, weights.read_row);
  });
}

}  // namespace thinbit
