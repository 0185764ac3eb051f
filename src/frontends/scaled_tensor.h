#pragma once

#include "formats/weights.h"

namespace thinbit {

// The tensor times a factor. Codes stay as they are if their format has an f32 for each channel.
StoredTensor scaled(StoredTensor tensor, float factor);

}  // namespace thinbit
