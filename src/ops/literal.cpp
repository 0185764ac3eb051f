#include "ops/literal.h"

#include <algorithm>
#include <atomic>

namespace thinbit {
namespace {

std::string new_label() {
  static std::atomic<int64_t> count = 0;
  return "#" + std::to_string(count++);
}

}  // namespace

Literal::Literal(const Type& literal_type, Loader load, bool varies,
                 std::optional<StoredCodes> stored_codes)
    : Constant(new_label(), literal_type,
               [this](const WeightFormat& /*wanted*/, int64_t index, WeightRow& row) {
                 row.reset({Encoding::f32}, type.columns);
                 std::copy_n(&array().values<float>()[index * type.columns], type.columns,
                             row.values.begin());
               },
               {.varies = varies}),
      codes(std::move(stored_codes)),
      load_(std::move(load)) {}

const Array& Literal::array() const {
  std::call_once(once_, [&] { array_ = load_(); });
  return array_.value();
}

Node* make_literal(Graph& graph, const Array& array, int64_t columns, bool varies) {
  const bool holds_floats = is_float(array.dtype);
  const Type type{holds_floats ? Element::f32 : Element::i64,
                  {Symbol::none, array.count() / std::max<int64_t>(columns, 1)},
                  columns};
  return graph.make<Literal>(
      {}, type, [=] { return array.as(holds_floats ? DType::f32 : DType::i64); }, varies);
}

Node* make_row(Graph& graph, std::span<const float> values) {
  return make_literal(graph, Array::of({std::ssize(values)}, values), std::ssize(values));
}

std::span<const float> row_of(const Node* node) {
  const auto* literal = node->as<Literal>();
  if (literal == nullptr || !node->type.is_plain_f32() || node->type.rows != Dim{}) return {};
  return literal->array().values<float>();
}

}  // namespace thinbit
