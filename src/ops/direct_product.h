// The step of a Linear whose input is not packed. Each task gathers and packs its own rows, if the
// kernel cannot read them where they are.
#pragma once

#include "ops/linear.h"

namespace thinbit {

std::unique_ptr<Step> direct_product(const Linear& linear, const Binding& binding);

}  // namespace thinbit
