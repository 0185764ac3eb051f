#include "ops/step.h"

#include "base/error.h"

namespace thinbit {

Operand Buffer::operand(int64_t first_row, int64_t column) const noexcept {
  const int64_t bytes = type.element_bytes();
  Operand result{row<std::byte>(first_row) + column * bytes, stride / bytes};
  if (type.grid) {
    result.scales = &type.grid->scales[column];
    result.zeros = &type.grid->zeros[column];
    result.inverses = &type.grid->inverses[column];
  }
  return result;
}

void Fault::report(int64_t index, int64_t size) noexcept {
  if (is_set_.exchange(true)) return;
  index_ = index;
  size_ = size;
}

void Fault::check() {
  require(!is_set_.exchange(false), "the index {} is outside a table of {} entries", index_, size_);
}

void Cost::operator+=(const Cost& more) {
  for (size_t kind = 0; kind < arithmetic_count; ++kind) macs[kind] += more.macs[kind];
  bytes += more.bytes;
}

void require_inputs(std::span<const Type> inputs, size_t count) {
  require(inputs.size() == count, "takes {} inputs", count);
}

void require_floats(const Type& type, Dim rows, int64_t columns) {
  const Type wanted{Element::f32, rows, columns};
  if (type != wanted) fail("got {} where it needs {}", type.text(), wanted.text());
}

}  // namespace thinbit
