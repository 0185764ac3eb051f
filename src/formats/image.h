// JPEG, PNG and BMP files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace thinbit {

inline constexpr int64_t max_image_side = 65535;
inline constexpr int64_t max_image_pixels = int64_t{1} << 28;

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const ImageSize&) const = default;
};

struct Image {
  static constexpr int64_t channels = 3;

  static Image blank(ImageSize size) {
    return {size, std::vector<uint8_t>(size.height * size.width * channels)};
  }

  ImageSize size;
  std::vector<uint8_t> pixels;  // [height, width, RGB]
};

// The content says which format it is. A JPEG is turned upright as its EXIF data says. Alpha and
// colour profiles are ignored, and 16 bits are cut to 8.
Image read_image(const std::filesystem::path& path);

}  // namespace thinbit
