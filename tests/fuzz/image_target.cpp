// JPEG, PNG and BMP files.
#include "formats/image.h"
#include "fuzz/targets.h"
#include "support/images.h"

namespace thinbit::fuzzing {
namespace {

void read_picture(std::string_view input) { read_image(scratch().write("image", input)); }

Inputs picture_seeds() {
  const Drawing drawing(
      9, 5, 4, [](int row, int column, int channel) { return 31 * row * (column + channel); });
  return {drawing.as("png"), drawing.as("bmp"), with_orientation(drawing.as("jpg"), 6, true)};
}

}  // namespace

FuzzTarget image_target() { return {{{read_picture, picture_seeds}}}; }

}  // namespace thinbit::fuzzing
