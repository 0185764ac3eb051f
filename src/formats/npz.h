// NumPy's .npz format: a zip archive with a NAME.npy for each array.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "formats/npy.h"

namespace thinbit {

inline constexpr int64_t max_npz_bytes = int64_t{4} << 30;

// The arrays by name. `max_bytes` bounds all of them together, once they are unpacked.
std::map<std::string, NpyArray> read_npz(const std::filesystem::path& path,
                                         int64_t max_bytes = max_npz_bytes);

}  // namespace thinbit
