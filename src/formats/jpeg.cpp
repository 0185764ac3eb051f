//   JPEG segment   0xFF, a marker, a big-endian u16 length that counts itself, data
//   Huffman table  a byte for its use, how many codes have each length from 1 to 16, their values
//   EXIF data      "Exif\0\0" and a TIFF file
//   TIFF           "II" or "MM" for the byte order, u16 42, the u32 offset of a directory
//   directory      a u16 count; each entry: u16 tag, u16 type, u32 count, 4 bytes of value
#include "formats/jpeg.h"

#include <cstdint>

#include "base/error.h"

namespace thinbit {
namespace {

constexpr uint32_t huffman_marker = 0xC4;
constexpr uint32_t end_marker = 0xD9;
constexpr uint32_t exif_marker = 0xE1;
constexpr std::string_view exif_heading("Exif\0\0", 6);
constexpr uint32_t orientation_tag = 0x112;

// 0 if it is not all there.
uint32_t number_at(std::string_view bytes, size_t offset, size_t size, bool big_endian = true) {
  if (offset + size > bytes.size()) return 0;
  uint32_t value = 0;
  for (size_t i = 0; i < size; ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  }
  return value;
}

// Calls visit(data) for each segment with this marker.
void for_each_segment(std::string_view jpeg, uint32_t wanted, const auto& visit) {
  if (!jpeg.starts_with('\xFF')) return;
  for (size_t at = 0; at != jpeg.npos; at = jpeg.find('\xFF', at + 1)) {
    const uint32_t marker = number_at(jpeg, at + 1, 1);
    if (marker == end_marker) return;
    // These have no length: a coded byte of 0xFF, padding, restarts and the file's start.
    if (marker == 0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8)) continue;
    const size_t length = number_at(jpeg, at + 2, 2);
    if (marker == wanted && length >= 2) visit(jpeg.substr(at + 4, length - 2));
    at += 1 + length;
  }
}

uint32_t orientation_code(std::string_view tiff) {
  const auto number = [&](size_t offset, size_t size) {
    return number_at(tiff, offset, size, tiff.starts_with("MM"));
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + (12 * index);
    // The type should be 3, a u16, but some programs write 4, a u32.
    if (number(entry, 2) == orientation_tag)
      return number(entry + 8, number(entry + 2, 2) == 4 ? 4 : 2);
  }
  return 0;
}

}  // namespace

Orientation jpeg_orientation(std::string_view bytes) {
  uint32_t code = 0;
  for_each_segment(bytes, exif_marker, [&](std::string_view data) {
    if (code == 0 && data.starts_with(exif_heading))
      code = orientation_code(data.substr(exif_heading.size()));
  });
  return {.transposed = code >= 5 && code <= 8,
          .upside_down = code == 3 || code == 4 || code == 7 || code == 8,
          .mirrored = code == 2 || code == 3 || code == 6 || code == 7};
}

void check_jpeg_tables(std::string_view bytes) {
  for_each_segment(bytes, huffman_marker, [](std::string_view tables) {
    while (!tables.empty()) {
      size_t codes = 0;
      for (size_t length = 1; length <= 16; ++length) codes += number_at(tables, length, 1);
      require(codes <= 256 && 17 + codes <= tables.size(), "it has a damaged Huffman table");
      tables.remove_prefix(17 + codes);
    }
  });
}

}  // namespace thinbit
