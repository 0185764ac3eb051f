#include "tensor/weight_format.h"

#include "base/error.h"

namespace thinbit {
namespace {

constexpr std::array<float, max_group> make_signs() {
  constexpr std::array<uint64_t, 2> bits = {0x9e3779b97f4a7c15, 0xf39cc0605cedc834};
  std::array<float, max_group> signs{};
  for (int i = 0; i < max_group; ++i) signs[i] = (bits[i / 64] >> (i % 64)) % 2 == 0 ? 1 : -1;
  return signs;
}

// In the order of the enumerators. Model files hold these words.
constexpr std::array scale_words = {"", " two-level", " bf16-scales", " f32-scales",
                                    " channel-scales"};
constexpr std::array offset_words = {"", " minimum", " zero-point"};
constexpr std::array activation_words = {"", " bf16-inputs"};

// Removes a word from the front of the text, and returns its index, or 0 if none is there.
template <class Result, size_t Count>
Result take_word(std::string_view& text, const std::array<const char*, Count>& words) {
  for (size_t i = 1; i < Count; ++i) {
    const std::string_view word = words[i];
    if (!text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return static_cast<Result>(i);
  }
  return {};
}

}  // namespace

constexpr std::array<float, max_group> rotation_signs = make_signs();

Arithmetic WeightFormat::arithmetic() const {
  if (is_integer()) return activations == Activations::int8 ? int8_arithmetic : bf16_arithmetic;
  return encoding == Encoding::bf16 ? bf16_arithmetic : f32_arithmetic;
}

DType WeightFormat::fine_type() const {
  constexpr std::array types = {DType::f16, DType::i8, DType::bf16, DType::f32, DType::f32};
  return types[static_cast<size_t>(scales)];
}

bool WeightFormat::suits_planes() const {
  return traits().bits <= max_plane_bits && activations == Activations::int8 &&
         (traits().table == nullptr || traits().bits == 1);
}

WeightFormat WeightFormat::storage() const {
  return {encoding, group, rotated, scales, offsets, Activations::int8, planes, is_signed};
}

WeightFormat WeightFormat::in_panels() const {
  return {encoding, group, rotated, scales, offsets, activations};
}

std::string WeightFormat::name() const {
  if (!is_integer()) return std::string(traits().name);
  if (is_signed) return in_panels().name() + " signed";
  if (has_planes()) {
    return fmt::format("{} planes {}x{}x{}", in_panels().name(), planes.channels, planes.indexes,
                       planes.vector_bytes);
  }
  return fmt::format("{} g{}{}{}{}{}", traits().name, group, rotated ? " rotated" : "",
                     scale_words[static_cast<size_t>(scales)],
                     offset_words[static_cast<size_t>(offsets)],
                     activation_words[static_cast<size_t>(activations)]);
}

WeightFormat WeightFormat::named(std::string_view name) {
  WeightFormat format;
  std::string_view rest = name.substr(std::min(name.find(' '), name.size()));
  for (size_t i = 0; i < encodings.size(); ++i) {
    if (encodings[i].name == name.substr(0, name.find(' '))) format.encoding = Encoding(i);
  }
  format.group =
      min_group / 2 << take_word<int>(rest, std::array{"", " g16", " g32", " g64", " g128"});
  format.rotated = take_word<bool>(rest, std::array{"", " rotated"});
  format.scales = take_word<Scales>(rest, scale_words);
  format.offsets = take_word<Offsets>(rest, offset_words);
  format.activations = take_word<Activations>(rest, activation_words);
  require(format.name() == name, "there is no weight format '{:.80}'", name);
  return format.is_integer() ? format : WeightFormat{format.encoding};
}

}  // namespace thinbit
