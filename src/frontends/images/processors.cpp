#include "frontends/images/processors.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace thinbit {
namespace {

struct Processor {
  std::string_view name;
  std::string_view model_type;
  std::string_view defaults;        // Where they differ from ViT's.
  bool sizes_shortest_edge = true;  // If `size` is a number. Otherwise it is both sides.
};

constexpr std::string_view vit_defaults = R"({"size": {"height": 224, "width": 224}, "resample": 2,
  "crop_size": 224, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]})";
constexpr std::string_view clip_defaults = R"({"size": {"shortest_edge": 224}, "resample": 3,
  "do_center_crop": true, "image_mean": [0.48145466, 0.4578275, 0.40821073],
  "image_std": [0.26862954, 0.26130258, 0.27577711]})";
constexpr std::string_view mobilenet_defaults =
    R"({"size": {"shortest_edge": 256}, "do_center_crop": true})";

constexpr auto processors = std::to_array<Processor>({
    {"Beit", "beit", R"({"resample": 3})", false},
    {"Bit", "bit", clip_defaults},
    {"CLIP", "clip", clip_defaults},
    {"ConvNext", "convnext",
     R"({"size": {"shortest_edge": 384}, "resample": 3, "crop_pct": 0.875})"},
    {"DeiT", "deit",
     R"({"size": {"height": 256, "width": 256}, "resample": 3, "do_center_crop": true})", false},
    {"MobileNetV1", "mobilenet_v1", mobilenet_defaults},
    {"MobileNetV2", "mobilenet_v2", mobilenet_defaults},
    {"Siglip", "siglip", R"({"resample": 3})"},
    {"ViT", "vit", "{}", false},
});

const Processor& find_processor(const Config& config, const Config& model) {
  for (const char* key : {"image_processor_type", "feature_extractor_type"}) {
    if (!config.has(key)) continue;
    const std::string type = config.text(key);
    const std::string name =
        type.substr(0, std::min(type.find("ImageProcessor"), type.find("FeatureExtractor")));
    const auto found = std::ranges::find(processors, name, &Processor::name);
    if (found == processors.end()) config.refuse(key);
    return *found;
  }
  const auto found =
      std::ranges::find(processors, model.text("model_type", "vit"), &Processor::model_type);
  require(found != processors.end(), "{} has no image_processor_type", config.source());
  return *found;
}

void spell_out(Json& size, bool as_shortest_edge) {
  if (!size.is_number()) return;
  size = as_shortest_edge ? Json{{"shortest_edge", size}} : Json{{"height", size}, {"width", size}};
}

}  // namespace

Config read_processor_config(const Document& document, const Config& model) {
  const Json file = parse_json_object(document.bytes, document.place);
  const Processor& processor = find_processor(Config::from_json(file, document.place), model);
  Json settings = Json::parse(vit_defaults);
  settings.update(Json::parse(processor.defaults));
  for (const auto& [key, value] : file.items()) {
    if (!value.is_null() && (key != "crop_pct" || settings.contains(key))) settings[key] = value;
  }
  spell_out(settings["size"], processor.sizes_shortest_edge);
  spell_out(settings["crop_size"], false);
  return Config::from_json(std::move(settings), document.place);
}

}  // namespace thinbit
