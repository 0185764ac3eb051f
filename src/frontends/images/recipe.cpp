#include "frontends/images/recipe.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "frontends/config.h"
#include "frontends/images/processors.h"

namespace thinbit {
namespace {

using Channels = ImageRecipe::Channels;

constexpr double imagenet_crop_fraction = 0.875;

Channels read_channels(const Config& config, const std::string& key) {
  const std::vector<double> values = config.numbers(key);
  require(values.size() == Image::channels,
          "{}: {} must have a number for each of red, green and blue", config.source(), key);
  return {values[0], values[1], values[2]};
}

void read_normalization(const Config& config, const std::string& prefix, ImageRecipe& recipe) {
  recipe.mean = read_channels(config, prefix + "mean");
  recipe.deviation = read_channels(config, prefix + "std");
  if (std::ranges::min(recipe.deviation) <= 0) config.refuse(prefix + "std");
}

double read_crop_fraction(const Config& config) {
  const double fraction = config.number("crop_pct", imagenet_crop_fraction);
  if (fraction < 0.1 || fraction > 1) config.refuse("crop_pct");
  return fraction;
}

ImageRecipe torchvision_recipe() {
  ImageRecipe recipe;
  recipe.source = "the ImageNet convention";
  recipe.crop = {224, 224};
  recipe.crop_fraction = imagenet_crop_fraction;
  recipe.mean = {0.485, 0.456, 0.406};
  recipe.deviation = {0.229, 0.224, 0.225};
  return recipe;
}

ImageRecipe timm_recipe(const Config& config) {
  ImageRecipe recipe;
  recipe.source = config.source();
  const std::vector<int64_t> size = config.integers("input_size");
  require(size.size() == 3 && size[0] == Image::channels && std::ranges::min(size) > 0 &&
              std::ranges::max(size) <= max_input_side,
          "{}: input_size must be [3, height, width], with sides from 1 to {}", config.source(),
          max_input_side);
  recipe.crop = {size[1], size[2]};
  recipe.crop_fraction = read_crop_fraction(config);
  const std::string mode = config.text("crop_mode", "center");
  if (mode != "center" && mode != "squash") config.refuse("crop_mode");
  recipe.keeps_proportions = mode == "center";
  const std::string filter = config.text("interpolation", "bicubic");
  if (filter != "bilinear" && filter != "bicubic") config.refuse("interpolation");
  recipe.filter = filter == "bilinear" ? Filter::bilinear : Filter::bicubic;
  read_normalization(config, "", recipe);
  return recipe;
}

ImageSize read_sides(const Config& size) { return {size.size("height"), size.size("width")}; }

void read_resizing(const Config& config, ImageRecipe& recipe) {
  const int64_t filter = config.integer("resample");  // Pillow's numbers.
  if (filter != 2 && filter != 3) config.refuse("resample");
  recipe.filter = filter == 2 ? Filter::bilinear : Filter::bicubic;
  const Config size = config.object("size");
  if (size.has("longest_edge")) size.refuse("longest_edge");
  recipe.keeps_proportions = size.has("shortest_edge");
  if (!recipe.keeps_proportions) {
    recipe.box = read_sides(size);
    return;
  }
  const int64_t side = size.size("shortest_edge");
  recipe.box = {side, side};
  if (!config.has("crop_pct")) return;
  // ConvNeXt's processor crops small images, and squashes large ones.
  recipe.keeps_proportions = side < 384;
  if (!recipe.keeps_proportions) return;
  recipe.crop = recipe.box;
  recipe.box = enlarged(*recipe.crop, read_crop_fraction(config));
}

ImageRecipe transformers_recipe(const Config& config) {
  ImageRecipe recipe;
  recipe.source = config.source();
  if (config.flag("do_resize", true)) read_resizing(config, recipe);
  if (config.flag("do_center_crop", false)) {
    if (recipe.crop) config.refuse("do_center_crop");
    recipe.crop = read_sides(config.object("crop_size"));
  }
  recipe.rescale =
      config.flag("do_rescale", true) ? config.positive("rescale_factor", recipe.rescale) : 1;
  if (config.flag("do_normalize", true)) read_normalization(config, "image_", recipe);
  return recipe;
}

}  // namespace

ImageRecipe read_image_recipe(const Documents& documents) {
  const Config model =
      Config::from_json(documents.json_object("config.json"), documents.model + ": config.json");
  if (model.has("pretrained_cfg")) return timm_recipe(model.object("pretrained_cfg"));
  const std::optional<Document> processor = documents.find("preprocessor_config.json");
  if (!processor) return torchvision_recipe();
  return transformers_recipe(read_processor_config(*processor, model));
}

ImageSize enlarged(ImageSize crop, double fraction) {
  return {static_cast<int64_t>(static_cast<double>(crop.height) / fraction),
          static_cast<int64_t>(static_cast<double>(crop.width) / fraction)};
}

}  // namespace thinbit
