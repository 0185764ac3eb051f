#include "frontends/images/preprocessing.h"

#include <rapidcheck.h>

#include <array>

#include "support/errors.h"
#include "support/images.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

Image noise(int height, int width) {
  const auto level = [](int row, int column, int channel) {
    return (37 * row * row) + (91 * column * column) + (53 * row * column) + (29 * channel);
  };
  return {{height, width}, Drawing(height, width, 3, level).pixels};
}

std::vector<int> reds(ImageSize size, Filter filter) {
  const Image image = resize(noise(5, 7), size, {0, 0, size}, filter);
  std::vector<int> levels;
  for (size_t at = 0; at < image.pixels.size(); at += 3) levels.push_back(image.pixels[at]);
  return levels;
}

TEST(Resize, GivesPillowsLevels) {
  EXPECT_THAT(reds({2, 3}, Filter::bilinear), ElementsAre(115, 154, 139, 116, 142, 120));
  EXPECT_THAT(reds({1, 9}, Filter::bilinear),
              ElementsAre(76, 99, 147, 177, 121, 154, 131, 119, 148));
  EXPECT_THAT(reds({2, 3}, Filter::bicubic), ElementsAre(110, 160, 143, 116, 147, 115));
  EXPECT_THAT(reds({1, 9}, Filter::bicubic),
              ElementsAre(71, 94, 153, 185, 125, 157, 128, 113, 147));
}

TEST(Resize, AWindowIsPartOfTheWhole) {
  EXPECT_TRUE(rc::check([] {
    const auto side = rc::gen::inRange(1, 30);
    const Image image = noise(*side, *side);
    const Filter filter = *rc::gen::element(Filter::bilinear, Filter::bicubic);
    RC_ASSERT(resize(image, image.size, {0, 0, image.size}, filter).pixels == image.pixels);
    const ImageSize size{*side, *side};
    const int64_t row = *rc::gen::inRange<int64_t>(0, size.height);
    const int64_t column = *rc::gen::inRange<int64_t>(0, size.width);
    const Image whole = resize(image, size, {0, 0, size}, filter);
    const auto pixel = whole.pixels.begin() + (3 * (row * size.width + column));
    RC_ASSERT(resize(image, size, {row, column, {1, 1}}, filter).pixels ==
              std::vector(pixel, pixel + 3));
  }));
}

// In the image, red is the row and green is the column, so a value shows where it came from.
class PreprocessingTest : public testing::Test {
 protected:
  ImageInput apply(int height, int width, ImageSize model = {}) const {
    const Drawing drawing(height, width, 3, [](int row, int column, int channel) {
      return std::array{row, column, 255}[channel];
    });
    return Preprocessing(Documents::in_folder(scratch.path()))
        .apply(scratch.write("a.png", drawing.as("png")), model.height, model.width);
  }

  void write_processor(const std::string& settings) const {
    scratch.write("preprocessor_config.json",
                  R"({"do_rescale": false, "do_normalize": false, )" + settings + "}");
  }

  void write_timm(const std::string& settings) const {
    scratch.write("config.json", R"({"pretrained_cfg": {"input_size": [3, 10, 10], "crop_pct": 0.5,
      "mean": [0, 0, 0], "std": [0.00392156862745098, 0.00392156862745098, 1], )" +
                                     settings + "}}");
  }

  static std::vector<float> first_pixel(const ImageInput& input) {
    const size_t plane = input.values.size() / 3;
    return {input.values[0], input.values[plane], input.values[2 * plane]};
  }

  const Scratch scratch;
};

TEST_F(PreprocessingTest, FollowsTorchvisionWithoutAnyFile) {
  EXPECT_THAT(apply(3, 5).shape, ElementsAre(3, 224, 224));
  EXPECT_THAT(apply(30, 50, {20, 64}).shape, ElementsAre(3, 20, 64));
  EXPECT_THAT(first_pixel(apply(32, 40, {28, 28})),
              ElementsAre(FloatNear((2 / 255.0 - 0.485) / 0.229, 1e-6),
                          FloatNear((6 / 255.0 - 0.456) / 0.224, 1e-6),
                          FloatNear((1 - 0.406) / 0.225, 1e-6)));
}

TEST_F(PreprocessingTest, FollowsTimm) {
  write_timm(R"("crop_mode": "center")");
  EXPECT_THAT(first_pixel(apply(20, 33)), ElementsAre(5, 12, 1));
  EXPECT_THAT(first_pixel(apply(20, 31)), ElementsAre(5, 10, 1));
  EXPECT_THAT(first_pixel(apply(40, 60, {20, 20})), ElementsAre(10, 20, 1));
  write_timm(R"("crop_mode": "squash")");
  EXPECT_THAT(first_pixel(apply(20, 60)), ElementsAre(5, 16, 1));
  write_timm(R"("crop_mode": "border")");
  EXPECT_THAT([&] { apply(20, 20); }, fails_with("crop_mode"));
}

TEST_F(PreprocessingTest, TheProcessorsClassSaysWhatANumberMeans) {
  write_processor(R"("size": 10, "crop_pct": 0.5)");
  EXPECT_THAT(first_pixel(apply(10, 30)), ElementsAre(0, 1, 255));
  write_processor(
      R"("size": 10, "crop_pct": 0.5, "feature_extractor_type": "ConvNextFeatureExtractor")");
  EXPECT_THAT(first_pixel(apply(20, 33)), ElementsAre(5, 11, 255));
  write_processor(R"("size": 384, "image_processor_type": "ConvNextImageProcessorFast")");
  EXPECT_THAT(first_pixel(apply(2, 200)), ElementsAre(0, 0, 255));
  write_processor(R"("size": 20, "crop_size": 16, "image_processor_type": "BitImageProcessor")");
  EXPECT_THAT(first_pixel(apply(30, 20)), ElementsAre(7, 2, 255));
}

TEST_F(PreprocessingTest, AnOpenInputMayFollowTheImage) {
  write_processor(R"("size": {"shortest_edge": 10})");
  EXPECT_THAT(apply(20, 51).shape, ElementsAre(3, 10, 25));
  EXPECT_THAT([&] { apply(20, 51, {10, 10}); },
              fails_with("25 wide, but the model takes 10 by 10"));
  EXPECT_THAT([&] { apply(1, 1000); }, fails_with("the limit for a side is 8192"));
  write_processor(R"("do_resize": false)");
  EXPECT_THAT(apply(20, 51).shape, ElementsAre(3, 20, 51));
}

TEST_F(PreprocessingTest, NamesWhatItCannotFollow) {
  for (const auto& [settings, cause] : {
           std::pair{R"("resample": 0)", "resample"},
           {R"("size": 0)", "height must be from 1"},
           {R"("size": {"shortest_edge": 8, "longest_edge": 9})", "longest_edge"},
           {R"("image_processor_type": "MobileViTImageProcessor")", "MobileViT"},
           {R"("do_normalize": true, "image_std": [1, 0, 1])", "image_std"},
           {R"("do_normalize": true, "image_mean": [1])", "image_mean"},
           {R"("do_resize": false, "do_center_crop": true)", "the image is smaller"},
       }) {
    write_processor(settings);
    EXPECT_THAT([&] { apply(20, 20); }, fails_with(cause));
  }
}

}  // namespace
}  // namespace thinbit
