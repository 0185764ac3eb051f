// What stb's decoder does not do for a JPEG file. Other kinds of file pass both functions.
#pragma once

#include <string_view>

namespace thinbit {

// What to do to the stored pixels, in this order.
struct Orientation {
  bool transposed = false;
  bool upside_down = false;  // The rows change places.
  bool mirrored = false;     // The columns do.
};

// A camera stores the rows of its sensor, and notes in EXIF data how it was held. Damaged data
// counts as none.
Orientation jpeg_orientation(std::string_view bytes);

// Throws if a Huffman table has over 256 codes, which stb 2.27 would write past its arrays.
void check_jpeg_tables(std::string_view bytes);

}  // namespace thinbit
