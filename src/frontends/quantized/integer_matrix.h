// What GPTQ, AWQ and compressed-tensors have in common: weight = (code - zero point) x scale, with
// a scale and a zero point for each channel and group of inputs.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "frontends/module.h"

namespace thinbit {

struct IntegerContents {
  // Both are [channels, groups]. A symmetric matrix need not have zero points.
  std::vector<float> scales;
  std::vector<uint8_t> zero_points;
  // Gives a channel's codes, one for each input.
  std::function<void(int64_t channel, std::span<uint8_t> codes)> read_codes;
};

struct IntegerMatrix {
  int64_t channels;
  int64_t groups;
  std::vector<int32_t> group_of_input;
  int bits;
  bool is_symmetric;  // Every zero point is half the number of codes.
  DType scale_type;
  std::function<IntegerContents()> load;
};

StoredTensor as_stored_tensor(const Module& module, IntegerMatrix matrix);

std::vector<int32_t> consecutive_groups(int64_t inputs, int64_t group_size);

// All three pack codes without gaps into 32-bit words, the first code in the lowest bits.
constexpr int64_t packed_words(int64_t codes, int bits) { return (codes * bits + 31) / 32; }
void unpack_codes(std::span<const uint32_t> words, int bits, std::span<uint8_t> codes);
// For a matrix each of whose rows is packed by itself.
std::vector<uint8_t> unpack_rows(std::span<const uint32_t> words, int bits, int64_t row_length);

}  // namespace thinbit
