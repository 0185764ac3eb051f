#include "quantize/precision.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "ir/pattern.h"
#include "ops/indexing.h"
#include "ops/sources.h"

namespace thinbit {
namespace {

constexpr WeightFormat integers(Encoding encoding) { return {encoding, 64, true}; }

constexpr std::array<Precision, 4> precisions = {{
    {"f32", {Encoding::f32}, {Encoding::f32}},
    {"bf16", {Encoding::bf16}, {Encoding::bf16}},
    {"int8", integers(Encoding::int8_bounded), integers(Encoding::int8)},
    {"int4", integers(Encoding::int4), integers(Encoding::int6)},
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

const Precision& find_precision(std::string_view name) {
  const auto* found = std::ranges::find(precisions, name, &Precision::name);
  require(found != precisions.end(), "there is no precision {}; use f32, bf16, int8 or int4", name);
  return *found;
}

void apply_precision(Graph& graph, const Precision& precision) {
  const auto is_matrix = [](Node* node) { return node->type.packing.has_value(); };
  rewrite(graph, match<Constant>(is_matrix), [&](Node* node) {
    const Constant& weights = *node->as<Constant>();
    Type type = node->type;
    type.packing = spans_vocabulary(node) ? precision.vocabulary : precision.body;
    return graph.make<Constant>({}, weights.label, type, weights.read_row);
  });
}

}  // namespace thinbit
