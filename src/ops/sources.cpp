#include "ops/sources.h"

#include "base/sizes.h"

namespace thinbit {

Type Source::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 0);
  return type;
}

int64_t Constant::stored_bytes() const {
  if (type.packing) return PanelLayout(*type.packing, type.columns).matrix_bytes(type.rows.size);
  require(type.rows == Dim{}, "the matrix {} has no weight format", label);
  return round_up(type.columns * int64_t{sizeof(float)}, chunk_bytes);
}

Type Output::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  return inputs[0];
}

}  // namespace thinbit
