#include "formats/image.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "formats/jpeg.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#define STBI_ASSERT(condition)
// It leaves unwritten what a damaged file does not fill.
#define STBI_MALLOC(bytes) std::calloc(bytes, 1)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free
#include <stb_image.h>

namespace thinbit {
namespace {

// The densest is a PNG of one bit a pixel, which deflate shrinks 1,032 times at most.
constexpr int64_t max_pixels_per_byte = int64_t{8} * 1032;

// stb takes zeros for what lies past the end of a file. Reading for it shows when it does.
struct Source {
  static int read(void* self, char* out, int wanted) {
    Source& source = *static_cast<Source*>(self);
    source.overran |= source.rest.empty() && wanted > 0;
    const auto count = static_cast<int>(source.rest.copy(out, wanted));
    source.rest.remove_prefix(count);
    return count;
  }

  static void skip(void* self, int count) {
    std::string_view& rest = static_cast<Source*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }

  static int at_end(void* self) { return static_cast<Source*>(self)->rest.empty() ? 1 : 0; }

  std::string_view rest;
  bool overran = false;
};

void check_size(std::string_view bytes) {
  int width = 0;
  int signed_height = 0;  // Negative in a BMP that begins with its top row.
  require(
      stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                            static_cast<int>(bytes.size()), &width, &signed_height, nullptr) != 0,
      "it is damaged, or is not a JPEG, PNG or BMP image of a kind that thinbit reads");
  const int64_t height = std::abs(int64_t{signed_height});
  require(height > 0 && width > 0, "it has no pixels");
  require(std::max<int64_t>(height, width) <= max_image_side && height * width <= max_image_pixels,
          "it is {} pixels wide and {} high, and the limits are {} for a side and {} in all", width,
          height, max_image_side, max_image_pixels);
  require(height * width <= std::ssize(bytes) * max_pixels_per_byte, "it is cut short");
}

Image upright(const uint8_t* stored, ImageSize size, Orientation orientation) {
  int64_t row_step = size.width * Image::channels;
  int64_t column_step = Image::channels;
  if (orientation.transposed) {
    std::swap(size.height, size.width);
    std::swap(row_step, column_step);
  }
  if (orientation.upside_down) stored += (size.height - 1) * std::exchange(row_step, -row_step);
  if (orientation.mirrored) stored += (size.width - 1) * std::exchange(column_step, -column_step);
  Image image = Image::blank(size);
  uint8_t* out = image.pixels.data();
  for (int64_t row = 0; row < size.height; ++row) {
    for (int64_t column = 0; column < size.width; ++column) {
      out = std::copy_n(stored + (row * row_step) + (column * column_step), Image::channels, out);
    }
  }
  return image;
}

Image decode(std::string_view bytes) {
  check_jpeg_tables(bytes);
  check_size(bytes);
  Source source{bytes};
  const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::at_end};
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, nullptr, Image::channels),
      stbi_image_free);
  require(!source.overran, "it is cut short");
  if (!pixels)
    fail("{}", stbi_failure_reason() != nullptr ? stbi_failure_reason() : "it is damaged");
  return upright(pixels.get(), {height, width}, jpeg_orientation(bytes));
}

}  // namespace

Image read_image(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  refuse_lfs_pointer(bytes, path);
  try {
    return decode(bytes);
  } catch (const Error& error) {
    fail("cannot read {}: {}", path.string(), error.what());
  }
}

}  // namespace thinbit
