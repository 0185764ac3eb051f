// Resizing as Pillow does it, on which vision models are trained: the filter widens as the image
// shrinks, and one axis is rounded to 8 bits before the other is filtered.
#pragma once

#include <cstdint>

#include "formats/image.h"

namespace thinbit {

enum class Filter : uint8_t { bilinear, bicubic };

struct ImageWindow {
  int64_t top = 0;
  int64_t left = 0;
  ImageSize size;
};

// A window of what the image is at the size `whole`. Nothing outside it is computed.
Image resize(const Image& image, ImageSize whole, const ImageWindow& window, Filter filter);

}  // namespace thinbit
