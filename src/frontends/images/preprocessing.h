// How an image file becomes a vision model's input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "base/documents.h"
#include "frontends/images/recipe.h"
#include "tensor/dtype.h"

namespace thinbit {

struct ImageInput {
  Shape shape;  // [3, height, width]
  std::vector<float> values;
};

// Immutable: any number of threads may use one at once.
class Preprocessing {
 public:
  // Follows timm's config.json, or else transformers' preprocessor_config.json, or else
  // torchvision's convention for ImageNet.
  explicit Preprocessing(const Documents& documents);

  // `height` and `width` are those of the model's input, or 0 where it leaves them open.
  ImageInput apply(const std::filesystem::path& image_file, int64_t height, int64_t width) const;

 private:
  ImageRecipe recipe_;
};

}  // namespace thinbit
