#include "formats/gguf_blocks.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "tensor/half.h"

namespace thinbit {
namespace {

// Takes a block apart, field by field, into its place in a row.
struct Block {
  const uint8_t* take(int count) { return std::exchange(bytes, bytes + count); }

  float half() {
    const uint8_t* pair = take(2);
    return f16_to_float(pair[0] | pair[1] << 8);
  }

  // Adds `Bits` bits, from bit `Shift` up, to each of `Count` values. Each run of `Run` bytes has
  // `Run` values in its lowest bits, the next `Run` values in the bits above, and so on.
  template <int Bits, int Run, int Shift = 0, size_t Count>
  void bits(std::array<uint8_t, Count>& values) {
    for (uint8_t* value = values.data(); value != values.data() + Count;) {
      std::array<uint8_t, Run> run;  // A copy cannot alias the values, so the loop vectorizes.
      std::memcpy(run.data(), take(Run), Run);
      for (int low = 0; low < 8; low += Bits) {
        for (int i = 0; i < Run; ++i) *value++ |= (run[i] >> low & ((1 << Bits) - 1)) << Shift;
      }
    }
  }

  // Each of `Run` bytes is a fraction of 256, whose digits in base 3 are levels plus 1. The first
  // digits of all bytes come first. Returns the end of the codes.
  template <int Digits, int Run>
  uint8_t* trits(uint8_t* code) {
    std::array<uint8_t, Run> run;
    std::memcpy(run.data(), take(Run), Run);
    for (int digit = 0; digit < Digits; ++digit) {
      for (uint8_t& fraction : run) {
        *code++ = ternary_code(fraction * 3 / 256 - 1);
        fraction *= 3;
      }
    }
    return code;
  }

  const uint8_t* bytes;
  int64_t index;
  WeightRow& row;
};

constexpr int small_size = 32;
using SmallCodes = std::array<uint8_t, small_size>;
using LargeCodes = std::array<uint8_t, two_level_span>;

void q8_0(Block& block, SmallCodes& codes) {
  block.row.scales.fine[block.index] = block.half();
  block.bits<8, 32>(codes);
  for (uint8_t& code : codes) code ^= 0x80;
}

// Q4_0, Q4_1, Q5_0, Q5_1 and IQ4_NL.
template <int Bits, Offsets Offset = Offsets::none>
void nibbles(Block& block, SmallCodes& codes) {
  block.row.scales.fine[block.index] = block.half();
  if (Offset == Offsets::minimum) block.row.offsets.fine[block.index] = block.half();
  if (Bits == 5) block.bits<1, 1, 4>(codes);
  block.bits<4, 16>(codes);
}

template <class Byte, size_t Count>
void set_fine(Factors& factors, int64_t index, const std::array<Byte, Count>& values,
              int bias = 0) {
  for (size_t i = 0; i < Count; ++i) factors.fine[index * Count + i] = values[i] - bias;
}

// GGUF subtracts the minimums that thinbit adds.
void coarse_scale_and_minimum(Block& block) {
  block.row.scales.coarse[block.index] = block.half();
  block.row.offsets.coarse[block.index] = -block.half();
}

void q2_k(Block& block, LargeCodes& codes) {
  for (int64_t group = 16 * block.index; group < 16 * (block.index + 1); ++group) {
    const uint8_t both = *block.take(1);
    block.row.scales.fine[group] = both & 15;
    block.row.offsets.fine[group] = both >> 4;
  }
  block.bits<2, 32>(codes);
  coarse_scale_and_minimum(block);
}

void q3_k(Block& block, LargeCodes& codes) {
  block.bits<1, 32, 2>(codes);
  block.bits<2, 32>(codes);
  std::array<uint8_t, 16> scales{};
  block.bits<4, 8>(scales);
  block.bits<2, 4, 4>(scales);
  set_fine(block.row.scales, block.index, scales, 32);
  block.row.scales.coarse[block.index] = block.half();
}

template <int Bits>
void q4_k_or_q5_k(Block& block, LargeCodes& codes) {
  coarse_scale_and_minimum(block);
  // Four scales and four minimums of 6 bits have a byte each. Its top two bits, above a nibble of
  // the last four bytes, make one more.
  const uint8_t* packed = block.take(12);
  for (int64_t i = 0, group = 8 * block.index; i < 4; ++i, ++group) {
    block.row.scales.fine[group] = packed[i] & 63;
    block.row.offsets.fine[group] = packed[i + 4] & 63;
    block.row.scales.fine[group + 4] = packed[i] >> 6 << 4 | (packed[i + 8] & 15);
    block.row.offsets.fine[group + 4] = packed[i + 4] >> 6 << 4 | packed[i + 8] >> 4;
  }
  if (Bits == 5) block.bits<1, 32, 4>(codes);
  block.bits<4, 32>(codes);
}

void q6_k(Block& block, LargeCodes& codes) {
  block.bits<4, 64>(codes);
  block.bits<2, 32, 4>(codes);
  std::array<int8_t, 16> scales;
  std::memcpy(scales.data(), block.take(16), 16);
  set_fine(block.row.scales, block.index, scales);
  block.row.scales.coarse[block.index] = block.half();
}

void iq4_xs(Block& block, LargeCodes& codes) {
  block.row.scales.coarse[block.index] = block.half();
  std::array<uint8_t, 8> scales{};
  block.bits<2, 1, 4>(scales);
  block.bits<4, 1>(scales);
  set_fine(block.row.scales, block.index, scales, 32);
  block.bits<4, 16>(codes);
}

void q1_0(Block& block, std::array<uint8_t, 128>& codes) {
  block.row.scales.fine[block.index] = block.half();
  block.bits<1, 1>(codes);
}

// Its levels are -1 to 2, and those of int2 their negatives.
void q2_0(Block& block, std::array<uint8_t, 64>& codes) {
  block.row.scales.fine[block.index] = -block.half();
  block.bits<2, 1>(codes);
  for (uint8_t& code : codes) code = 3 - code;
}

void scale_of_two_groups(Block& block) {
  std::fill_n(&block.row.scales.fine[2 * block.index], 2, block.half());
}

void tq1_0(Block& block, LargeCodes& codes) {
  block.trits<4, 4>(block.trits<5, 16>(block.trits<5, 32>(codes.data())));
  scale_of_two_groups(block);
}

void tq2_0(Block& block, LargeCodes& codes) {
  block.bits<2, 32>(codes);
  for (uint8_t& code : codes) code = ternary_code(code - 1);
  scale_of_two_groups(block);
}

// As TQ2_0, but from the highest bits down.
void i2_s(Block& block, std::array<uint8_t, 128>& codes) {
  const uint8_t* run = block.take(32);
  for (int i = 0; i < 128; ++i) codes[i] = ternary_code((run[i % 32] >> (6 - i / 32 * 2) & 3) - 1);
}

template <size_t Count, void (*Unpack)(Block&, std::array<uint8_t, Count>&)>
[[gnu::flatten]] void unpack_blocks(const uint8_t* bytes, WeightRow& row) {
  for (Block block{bytes, 0, row}; block.index < row.inputs / int64_t{Count}; ++block.index) {
    std::array<uint8_t, Count> codes{};
    Unpack(block, codes);
    std::ranges::copy(codes, &row.codes[block.index * Count]);
  }
}

void unpack_f32(const uint8_t* bytes, WeightRow& row) {
  std::memcpy(row.values.data(), bytes, row.values.size() * sizeof(float));
}

template <DType Type>
void unpack_halves(const uint8_t* bytes, WeightRow& row) {
  widen_halves(Type, {reinterpret_cast<const uint16_t*>(bytes), row.values.size()},
               row.values.data());
}

template <auto Unpack>
constexpr GgufType small(uint32_t number, std::string_view name, int64_t bytes, Encoding encoding,
                         Offsets offsets = Offsets::none) {
  const WeightFormat format{encoding, small_size, false, Scales::f16, offsets};
  return {number, name, small_size, bytes, format, unpack_blocks<small_size, Unpack>};
}

template <auto Unpack>
constexpr GgufType large(uint32_t number, std::string_view name, int64_t bytes, Encoding encoding,
                         int group, Offsets offsets = Offsets::none) {
  const WeightFormat format{encoding, group, false, Scales::two_level, offsets};
  return {number, name, two_level_span, bytes, format, unpack_blocks<two_level_span, Unpack>};
}

using enum Encoding;
constexpr Offsets minimum = Offsets::minimum;

constexpr auto types = std::to_array<GgufType>({
    {0, "F32", 1, 4, {f32}, unpack_f32},
    {1, "F16", 1, 2, {f16}, unpack_halves<DType::f16>},
    {30, "BF16", 1, 2, {bf16}, unpack_halves<DType::bf16>},
    small<q8_0>(8, "Q8_0", 34, int8),
    small<nibbles<4>>(2, "Q4_0", 18, int4),
    small<nibbles<4, minimum>>(3, "Q4_1", 20, int4, minimum),
    small<nibbles<5>>(6, "Q5_0", 22, int5),
    small<nibbles<5, minimum>>(7, "Q5_1", 24, int5, minimum),
    small<nibbles<4>>(20, "IQ4_NL", 18, nonlinear4),
    large<q2_k>(10, "Q2_K", 84, int2, 16, minimum),
    large<q3_k>(11, "Q3_K", 110, int3, 16),
    large<q4_k_or_q5_k<4>>(12, "Q4_K", 144, int4, 32, minimum),
    large<q4_k_or_q5_k<5>>(13, "Q5_K", 176, int5, 32, minimum),
    large<q6_k>(14, "Q6_K", 210, int6, 16),
    large<iq4_xs>(23, "IQ4_XS", 136, nonlinear4, 32),
    {41, "Q1_0", 128, 18, {sign1, 128}, unpack_blocks<128, q1_0>},
    {42, "Q2_0", 64, 18, {int2, 64}, unpack_blocks<64, q2_0>},
    {34, "TQ1_0", 256, 54, {ternary, 128}, unpack_blocks<256, tq1_0>},
    {35, "TQ2_0", 256, 66, {ternary, 128}, unpack_blocks<256, tq2_0>},
    {36, "I2_S", 128, 32, ternary_by_channel, unpack_blocks<128, i2_s>},
});

constexpr auto refused_types = std::to_array<std::pair<uint32_t, std::string_view>>({
    {9, "Q8_1"},      {15, "Q8_K"},     {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"},
    {19, "IQ1_S"},    {21, "IQ3_S"},    {22, "IQ2_S"},   {24, "I8"},     {25, "I16"},
    {26, "I32"},      {27, "I64"},      {28, "F64"},     {29, "IQ1_M"},  {31, "Q4_0_4_4"},
    {32, "Q4_0_4_8"}, {33, "Q4_0_8_8"}, {39, "MXFP4"},   {40, "NVFP4"},  {43, "F8_E4M3"},
});

}  // namespace

const GgufType& gguf_type(uint32_t number) {
  const auto found = std::ranges::find(types, number, &GgufType::number);
  if (found != types.end()) return *found;
  std::string name = std::to_string(number);
  for (const auto& refused : refused_types) {
    if (refused.first == number) name = refused.second;
  }
  std::string known;
  for (const GgufType& type : types) known += (known.empty() ? "" : ", ") + std::string(type.name);
  fail("its type is {}, and thinbit reads only {}", name, known);
}

}  // namespace thinbit
