// Image files of generated pixels.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb_image_write.h>

namespace thinbit {

struct Drawing {
  Drawing(int rows, int columns, int depth,
          const std::function<int(int row, int column, int channel)>& level)
      : height(rows), width(columns), channels(depth) {
    for (int at = 0; at < height * width * channels; ++at) {
      pixels.push_back(level(at / channels / width, at / channels % width, at % channels));
    }
  }

  // "png", "bmp" or "jpg".
  std::string as(std::string_view format) const {
    std::string bytes;
    const auto append = [](void* text, void* data, int size) {
      static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
    };
    if (format == "png")
      stbi_write_png_to_func(append, &bytes, width, height, channels, pixels.data(), 0);
    if (format == "bmp")
      stbi_write_bmp_to_func(append, &bytes, width, height, channels, pixels.data());
    if (format == "jpg")
      stbi_write_jpg_to_func(append, &bytes, width, height, channels, pixels.data(), 100);
    return bytes;
  }

  int height;
  int width;
  int channels;
  std::vector<uint8_t> pixels;
};

inline std::string with_orientation(std::string jpeg, char code, bool big_endian) {
  using namespace std::string_literals;
  const std::string tiff = big_endian ? "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + code + "\0\0"s
                                      : "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + code + "\0\0\0"s;
  const size_t after_jfif = 20;
  return jpeg.insert(after_jfif, "\xFF\xE1\0\x1E"s + "Exif\0\0"s + tiff);
}

}  // namespace thinbit
