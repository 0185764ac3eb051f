#include "ops/step.h"

#include "base/error.h"

namespace thinbit {

void require_inputs(std::span<const Type> inputs, size_t count) {
  require(inputs.size() == count, "takes {} inputs", count);
}

void require_floats(const Type& type, Dim rows, int64_t columns) {
  const Type wanted{Element::f32, rows, columns};
  if (type != wanted) fail("got {} where it needs {}", type.text(), wanted.text());
}

}  // namespace thinbit
