// Makes ternary rows of floats.
#pragma once

#include <memory>

#include "formats/weights.h"

namespace thinbit {

// In a row of floats, those beyond the threshold become plus or minus the magnitude, and the rest
// 0.
void make_ternary(WeightRow& row, float threshold, float magnitude);

// A float matrix gets ternary_by_channel as its format if a sample of its rows fits that exactly.
// Any other row that does not fit is read as the floats that it is.
std::shared_ptr<const Weights> with_ternary_recognized(std::shared_ptr<const Weights> base);

}  // namespace thinbit
