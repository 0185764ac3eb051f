#include "frontends/quantized/integer_matrix.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "frontends/on_demand.h"

namespace thinbit {
namespace {

// How the matrix's codes and groups become those of a WeightFormat.
struct Conversion {
  WeightFormat format;
  uint8_t code_shift = 0;            // Centres the codes in an encoding that has more bits.
  std::vector<int32_t> input_order;  // Brings each group's inputs together. Empty if they are.
  std::vector<int32_t> sources;      // For each group of the format, that of the matrix.
};

Encoding encoding_for(int bits) {
  constexpr std::array by_bits = {Encoding::int2, Encoding::int2, Encoding::int3, Encoding::int4,
                                  Encoding::int5, Encoding::int6, Encoding::int8, Encoding::int8};
  return by_bits.at(bits - 1);
}

Scales scales_for(const Module& module, DType dtype) {
  if (dtype == DType::f16) return Scales::f16;
  if (dtype == DType::bf16) return Scales::bf16;
  require(dtype == DType::f32, "{} has scales in {}, but they must be f32, f16 or bf16",
          module.place(), dtype_name(dtype));
  return Scales::f32;
}

std::vector<int32_t> order_by_group(const std::vector<int32_t>& group_of_input) {
  if (std::ranges::is_sorted(group_of_input)) return {};
  std::vector<int32_t> order(group_of_input.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t i) { return std::pair(group_of_input[i], i); });
  return order;
}

Conversion conversion_of(const Module& module, const IntegerMatrix& matrix) {
  WeightFormat format{encoding_for(matrix.bits)};
  format.scales = scales_for(module, matrix.scale_type);
  format.offsets = matrix.is_symmetric ? Offsets::none : Offsets::zero_point;

  std::vector<int32_t> order = order_by_group(matrix.group_of_input);
  const auto group_at = [&](int place) {
    return matrix.group_of_input[order.empty() ? place : order[place]];
  };
  const auto inputs = static_cast<int>(matrix.group_of_input.size());
  require(group_at(0) >= 0 && group_at(inputs - 1) < matrix.groups,
          "{} has scales for {} groups, but puts its inputs in groups {} to {}", module.place(),
          matrix.groups, group_at(0), group_at(inputs - 1));

  // A larger group becomes several with the same scale.
  format.group = format.traits().max_group;
  for (int place = 1; place < inputs; ++place) {
    if (group_at(place) == group_at(place - 1)) continue;
    format.group = std::gcd(format.group, place);
    if (format.group >= min_group) continue;
    fail("{} has a group that ends after {} inputs; thinbit needs group sizes that {} divides",
         module.place(), place, min_group);
  }
  std::vector<int32_t> sources;
  for (int place = 0; place < inputs; place += format.group) sources.push_back(group_at(place));
  const auto shift = static_cast<uint8_t>(format.traits().reach - (1 << (matrix.bits - 1)));
  return {format, shift, std::move(order), std::move(sources)};
}

void convert_codes(const Conversion& conversion, std::span<uint8_t> codes) {
  if (const uint8_t shift = conversion.code_shift; shift != 0) {
    for (uint8_t& code : codes) code += shift;
  }
  if (conversion.input_order.empty()) return;
  const std::vector<uint8_t> by_input(codes.begin(), codes.end());
  std::ranges::transform(conversion.input_order, codes.begin(),
                         [input_codes = by_input.data()](int32_t i) { return input_codes[i]; });
}

RowReader load_rows(const Module& module, const IntegerMatrix& matrix,
                    const Conversion& conversion) {
  IntegerContents loaded = matrix.load();
  const int middle = 1 << (matrix.bits - 1);
  require(!matrix.is_symmetric ||
              std::ranges::all_of(loaded.zero_points, [=](int zero) { return zero == middle; }),
          "{} has zero points other than {}, although config.json calls it symmetric: the "
          "checkpoint is damaged, or not in the format that config.json names",
          module.place(), middle);
  return [contents = std::move(loaded), conversion, groups = matrix.groups,
          inputs = std::ssize(matrix.group_of_input)](int64_t channel, WeightRow& row) {
    row.reset(conversion.format, inputs);
    const std::span codes = std::span(row.codes).first(inputs);
    contents.read_codes(channel, codes);
    convert_codes(conversion, codes);
    for (size_t group = 0; group < conversion.sources.size(); ++group) {
      const int64_t source = channel * groups + conversion.sources[group];
      row.scales.fine[group] = contents.scales[source];
      if (conversion.format.offsets == Offsets::none) continue;
      row.offsets.fine[group] =
          static_cast<float>(contents.zero_points[source] + conversion.code_shift);
    }
  };
}

// Moves each of eight codes into a byte of its own, by halving three times.
uint64_t spread_eight(uint64_t packed, int bits) {
  const auto halve = [&](int half_bits, uint64_t lanes, int distance) {
    const uint64_t mask = ((uint64_t{1} << half_bits) - 1) * lanes;
    packed = (packed & mask) | ((packed >> half_bits) & mask) << distance;
  };
  halve(4 * bits, 1, 32);
  halve(2 * bits, 0x0000'0001'0000'0001, 16);
  halve(bits, 0x0001'0001'0001'0001, 8);
  return packed;
}

}  // namespace

StoredTensor as_stored_tensor(const Module& module, IntegerMatrix matrix) {
  const Conversion conversion = conversion_of(module, matrix);
  const Shape shape{matrix.channels, std::ssize(matrix.group_of_input)};
  const auto load = [=, source = std::move(matrix)] {
    return load_rows(module, source, conversion);
  };
  return {shape, conversion.format, on_demand(shape[0], load), conversion.input_order};
}

std::vector<int32_t> consecutive_groups(int64_t inputs, int64_t group_size) {
  std::vector<int32_t> groups;
  for (int32_t group = 0; std::ssize(groups) < inputs; ++group) {
    groups.resize(std::min(inputs, std::ssize(groups) + group_size), group);
  }
  return groups;
}

void unpack_codes(std::span<const uint32_t> words, int bits, std::span<uint8_t> codes) {
  std::span<const std::byte> bytes = std::as_bytes(words);
  const auto unpack = [&](size_t byte_count, size_t code_count) {
    uint64_t eight = 0;
    std::memcpy(&eight, bytes.data(), byte_count);
    eight = spread_eight(eight, bits);
    std::memcpy(codes.data(), &eight, code_count);
    bytes = bytes.subspan(std::min<size_t>(bits, byte_count));
    codes = codes.subspan(code_count);
  };
  while (bytes.size() >= 8 && codes.size() >= 8) unpack(8, 8);
  while (!codes.empty())
    unpack(std::min<size_t>(bytes.size(), 8), std::min<size_t>(codes.size(), 8));
}

std::vector<uint8_t> unpack_rows(std::span<const uint32_t> words, int bits, int64_t row_length) {
  const int64_t row_words = packed_words(row_length, bits);
  std::vector<uint8_t> codes(words.size() / row_words * row_length);
  for (int64_t row = 0; row < std::ssize(words) / row_words; ++row) {
    unpack_codes(words.subspan(row * row_words, row_words), bits,
                 std::span(codes).subspan(row * row_length, row_length));
  }
  return codes;
}

}  // namespace thinbit
