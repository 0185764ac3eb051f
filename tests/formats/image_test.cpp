#include "formats/image.h"

#include "support/bytes.h"
#include "support/errors.h"
#include "support/images.h"
#include "support/scratch.h"

namespace thinbit {
namespace {

using testing::ElementsAre;

int ramp(int row, int column, int channel) { return (40 * row) + (9 * column) + channel; }

class ImageTest : public testing::Test {
 protected:
  Image read(std::string_view bytes) const { return read_image(scratch.write("photo.JPG", bytes)); }
  auto reading(std::string bytes) const {
    return [this, bytes] { read(bytes); };
  }

  const Scratch scratch;
  const Drawing drawing{3, 4, 3, ramp};
};

TEST_F(ImageTest, ReadsEachFormatWhateverTheName) {
  for (const char* format : {"png", "bmp", "jpg"}) {
    const Image image = read(drawing.as(format));
    ASSERT_EQ(image.size, (ImageSize{3, 4})) << format;
    for (size_t at = 0; at < image.pixels.size(); ++at) {
      EXPECT_NEAR(image.pixels[at], drawing.pixels[at], format[0] == 'j' ? 3 : 0) << format;
    }
  }
}

TEST_F(ImageTest, RepeatsGreyAndDropsAlpha) {
  EXPECT_THAT(read(Drawing(1, 2, 1, ramp).as("png")).pixels, ElementsAre(0, 0, 0, 9, 9, 9));
  EXPECT_THAT(read(Drawing(1, 2, 2, ramp).as("png")).pixels, ElementsAre(0, 0, 0, 9, 9, 9));
  EXPECT_THAT(read(Drawing(1, 2, 4, ramp).as("png")).pixels, ElementsAre(0, 1, 2, 9, 10, 11));
}

TEST_F(ImageTest, ReadsABmpThatBeginsWithItsTopRow) {
  const std::string bytes = Drawing(2, 1, 3, ramp).as("bmp").replace(22, 4, bytes_of<int32_t>(-2));
  EXPECT_THAT(read(bytes).pixels, ElementsAre(40, 41, 42, 0, 1, 2));
}

TEST_F(ImageTest, TurnsAJpegUpright) {
  // Pillow's exif_transpose of the rows 012 and 345, for the codes from 0 to 9.
  const std::vector<std::string> expected{"012/345/",  "012/345/",  "210/543/",  "543/210/",
                                          "345/012/",  "03/14/25/", "30/41/52/", "52/41/30/",
                                          "25/14/03/", "012/345/"};
  const Drawing digits(2, 3, 1,
                       [](int row, int column, int) { return 20 + (40 * (3 * row + column)); });
  for (char code = 0; code < 10; ++code) {
    for (const bool big_endian : {false, true}) {
      const Image image = read(with_orientation(digits.as("jpg"), code, big_endian));
      std::string rows;
      for (int64_t pixel = 0; pixel < 6; ++pixel) {
        rows += std::to_string(image.pixels[3 * pixel] / 40);
        if ((pixel + 1) % image.size.width == 0) rows += '/';
      }
      EXPECT_EQ(rows, expected[code]);
    }
  }
}

TEST_F(ImageTest, IgnoresDamagedExifData) {
  const std::string bytes = with_orientation(drawing.as("jpg"), 6, false);
  for (const char* offset : {"\xFF\xFF\xFF\xFF", "\x15\0\0\0"}) {
    const Image image = read(std::string(bytes).replace(bytes.find("II*") + 4, 4, offset, 4));
    EXPECT_EQ(image.size, (ImageSize{3, 4}));
  }
}

TEST_F(ImageTest, RefusesEveryTruncation) {
  for (const char* format : {"png", "bmp", "jpg"}) {
    const std::string whole = drawing.as(format);
    for (size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT(reading(whole.substr(0, size)), fails_with("photo.JPG: ")) << format << size;
    }
  }
}

TEST_F(ImageTest, RefusesASizeBeforeItAllocates) {
  const auto claiming = [&](int32_t width, int32_t height) {
    return reading(drawing.as("bmp").replace(18, 8, bytes_of(width) + bytes_of(height)));
  };
  EXPECT_THAT(claiming(0, 3), fails_with("no pixels"));
  EXPECT_THAT(claiming(-1, 3), fails_with("no pixels"));
  EXPECT_THAT(claiming(65536, 1), fails_with("the limits are 65535 for a side"));
  EXPECT_THAT(claiming(1, INT32_MIN), fails_with("the limits are"));
  EXPECT_THAT(claiming(20000, 20000), fails_with("268435456 in all"));
  EXPECT_THAT(claiming(16000, 16000), fails_with("cut short"));
}

TEST_F(ImageTest, RefusesAHuffmanTableWithTooManyCodes) {
  const std::string jpeg = drawing.as("jpg");
  const std::string table = "\xFF\xC4\x10\x03\x13" + std::string(16 + (16 * 255), '\xFF');
  for (const size_t place : {size_t{2}, jpeg.size() - 2}) {
    EXPECT_THAT(reading(std::string(jpeg).insert(place, table)), fails_with("Huffman table"));
  }
  EXPECT_EQ(read(jpeg + table).size, (ImageSize{3, 4}));
}

TEST_F(ImageTest, NamesOtherFiles) {
  EXPECT_THAT(reading("GIF89a"), fails_with("not a JPEG, PNG or BMP image"));
  EXPECT_THAT(reading(std::string(lfs_pointer)), fails_with("Git LFS pointer"));
}

}  // namespace
}  // namespace thinbit
