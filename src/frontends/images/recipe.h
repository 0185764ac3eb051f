// What a model's files say about its images: resize, crop the centre, then normalize.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/documents.h"
#include "frontends/images/resize.h"

namespace thinbit {

inline constexpr int64_t max_input_side = 8192;

struct ImageRecipe {
  using Channels = std::array<double, Image::channels>;

  std::string source;             // Names it in errors.
  std::optional<ImageSize> box;   // The size to resize to.
  bool keeps_proportions = true;  // The image covers the box, and may stick out.
  Filter filter = Filter::bilinear;
  std::optional<ImageSize> crop;
  // timm and torchvision give no box, but the crop's share of it. That suits an input of any size.
  std::optional<double> crop_fraction;
  double rescale = 1.0 / 255;
  Channels mean{0, 0, 0};
  Channels deviation{1, 1, 1};
};

ImageRecipe read_image_recipe(const Documents& documents);

// The box of which `crop` is this fraction.
ImageSize enlarged(ImageSize crop, double fraction);

}  // namespace thinbit
