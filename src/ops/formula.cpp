#include "ops/formula.h"

#include <algorithm>

#include "base/error.h"
#include "ops/pieces.h"

namespace thinbit {

Type Formula::result_type(std::span<const Type> inputs) const {
  require_inputs(inputs, arguments_.size());
  const Type& largest = *std::ranges::max_element(inputs, {}, &Type::count);
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].element == arguments_[i] && !inputs[i].packing &&
                (inputs[i].count() == 1 || inputs[i].count() == largest.count()),
            "input {} does not fit", i);
  }
  return {result_, largest.rows, largest.columns};
}

std::unique_ptr<Step> Formula::bind(Binding binding) const {
  const auto run = [this, binding](Range range, std::byte*) { loop_(binding, range); };
  return step_of({binding.result.type.count(), 4, run}, binding.threads);
}

}  // namespace thinbit
