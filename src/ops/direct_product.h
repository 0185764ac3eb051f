// The step of a Linear whose input is not packed. Each task gathers and packs its own rows, if the
// kernel cannot read them where they are.
#pragma once

#include <functional>

#include "ops/linear.h"

namespace thinbit {

// Computes some rows of an input that has no memory of its own. Must not throw.
using RowMaker = std::function<void(Range rows, const Buffer& to)>;

std::unique_ptr<Step> direct_product(const Linear& linear, const Binding& binding,
                                     const RowMaker& make_rows = {});

}  // namespace thinbit
