#include "ops/sources.h"

#include "base/sizes.h"
#include "ops/attention.h"

namespace thinbit {

Type Source::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 0);
  return type;
}

Type State::kv_cache(Encoding encoding, int64_t heads, int64_t head_width) {
  return {Element::state, {Symbol::none, heads}, head_width, Packing{{{encoding}, {encoding}}}};
}

int64_t State::block_bytes() const {
  return checked_multiply(type.rows.size, type.packing ? cache_layout(type).head_bytes
                                                       : type.columns * int64_t{sizeof(float)});
}

std::shared_ptr<const Constant> Constant::repacked(const Packing& packing) const {
  return std::make_shared<const Constant>(
      label, Type{type.element, type.rows, type.columns, packing}, read_row, role);
}

std::string Constant::tensor_name(Phase phase) const {
  return type.packing ? label + " @ " + (*type.packing)[phase].storage().name() : label;
}

int64_t Constant::tensor_bytes(Phase phase) const {
  if (type.packing) {
    return PanelLayout((*type.packing)[phase], type.columns).matrix_bytes(type.rows.size);
  }
  require(type.rows == Dim{}, "the matrix {} has no weight format", label);
  return round_up(type.columns * int64_t{sizeof(float)}, chunk_bytes);
}

Type Output::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, 1);
  return inputs[0];
}

}  // namespace thinbit
