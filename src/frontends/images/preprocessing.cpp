#include "frontends/images/preprocessing.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "base/error.h"

namespace thinbit {
namespace {

// The smallest size with the image's proportions that covers the box.
ImageSize covering(ImageSize image, ImageSize box) {
  if (box.height == box.width) {
    const int64_t side = std::min(image.height, image.width);
    return {image.height * box.height / side, image.width * box.width / side};
  }
  // Only timm has oblong boxes, and it rounds for them.
  const double ratio = std::min(static_cast<double>(image.height) / static_cast<double>(box.height),
                                static_cast<double>(image.width) / static_cast<double>(box.width));
  return {std::llrint(static_cast<double>(image.height) / ratio),
          std::llrint(static_cast<double>(image.width) / ratio)};
}

// torchvision rounds half of an odd margin to even, and transformers rounds it down.
int64_t half_of(int64_t margin, bool to_even) {
  return to_even ? std::llrint(static_cast<double>(margin) / 2) : margin / 2;
}

ImageInput normalized(const Image& image, const ImageRecipe& recipe) {
  ImageInput input{{Image::channels, image.size.height, image.size.width}, {}};
  input.values.reserve(image.pixels.size());
  for (size_t channel = 0; channel < Image::channels; ++channel) {
    for (size_t at = channel; at < image.pixels.size(); at += Image::channels) {
      input.values.push_back(static_cast<float>(
          (image.pixels[at] * recipe.rescale - recipe.mean[channel]) / recipe.deviation[channel]));
    }
  }
  return input;
}

}  // namespace

Preprocessing::Preprocessing(const Documents& documents) : recipe_(read_image_recipe(documents)) {}

ImageInput Preprocessing::apply(const std::filesystem::path& image_file, int64_t height,
                                int64_t width) const {
  const Image image = read_image(image_file);
  const auto or_fixed = [&](ImageSize size) -> ImageSize {
    return {height > 0 ? height : size.height, width > 0 ? width : size.width};
  };
  std::optional<ImageSize> crop = recipe_.crop;
  std::optional<ImageSize> box = recipe_.box;
  if (recipe_.crop_fraction) {
    crop = or_fixed(*crop);
    box = enlarged(*crop, *recipe_.crop_fraction);
  }
  ImageSize whole = box.value_or(image.size);
  if (box && recipe_.keeps_proportions) whole = covering(image.size, *box);
  const ImageSize size = crop.value_or(whole);

  const auto require_size = [&](bool condition, const std::string& otherwise) {
    require(condition, "{} makes {} {} pixels high and {} wide, but {}", recipe_.source,
            image_file.string(), size.height, size.width, otherwise);
  };
  require_size(size == or_fixed(size), fmt::format("the model takes {} by {}",
                                                   or_fixed(size).height, or_fixed(size).width));
  require_size(std::max(size.height, size.width) <= max_input_side,
               fmt::format("the limit for a side is {}", max_input_side));
  require_size(size.height <= whole.height && size.width <= whole.width,
               "the image is smaller than that");

  const bool to_even = recipe_.crop_fraction.has_value();
  const ImageWindow window{half_of(whole.height - size.height, to_even),
                           half_of(whole.width - size.width, to_even), size};
  return normalized(resize(image, whole, window, recipe_.filter), recipe_);
}

}  // namespace thinbit
