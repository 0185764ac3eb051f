#include "quantize/precision.h"

#include <array>

#include "base/error.h"

namespace thinbit {
namespace {

struct Choice {
  std::string_view short_name;
  std::string_view name;
  WeightFormat format;
};

// In the order of Bits.
constexpr auto choices = std::to_array<Choice>({
    {"f32", "F32", {Encoding::f32}},
    {"bf16", "BF16", {Encoding::bf16}},
    {"int8", "INT8", {Encoding::int8, 128, true}},
    {"int6", "INT6", {Encoding::int6, 64, true}},
    {"int5", "INT5", {Encoding::int5, 64, true}},
    // At four bits, a rotation costs the weights more accuracy than it wins for the inputs.
    {"int4", "INT4", {Encoding::normal4, 64, false}},
    {"int3", "INT3", {Encoding::normal3, 64, false}},
    {"int2", "INT2", {Encoding::normal2, 64, false}},
    {"ternary", "TERNARY", {Encoding::ternary, 128, false}},
    {"int1", "INT1", {Encoding::sign1, 128, false}},
    // For rows that have no stored format.
    {"stored", "STORED", {Encoding::int8, 128, true}},
});

const Choice& choice_of(Bits bits) { return choices[static_cast<size_t>(bits)]; }

std::optional<WeightFormat> kept_format(Bits bits, const Packing& stored, Phase phase) {
  if (bits == Bits::stored) return stored[phase];
  const WeightFormat& wanted = choice_of(bits).format;
  for (const WeightFormat& format : {stored[phase], stored.front(), stored.back()}) {
    if (bits == Bits::ternary && format.encoding != Encoding::ternary) continue;
    if (format.is_integer() && format.traits().bits == wanted.traits().bits) return format;
  }
  return std::nullopt;
}

WeightFormat new_format(Precision precision, const Role& role, int64_t inputs) {
  WeightFormat format = choice_of(precision.weights).format;
  // Widths such as 576 would be padded.
  if (format.group == max_group && inputs % max_group != 0) format.group /= 2;
  // Half the range is twice as fast where sums are short, and a fifth faster where inputs are
  // multiplied in pairs. On SmolLM2 the sensitive matrices have a sixth of a prompt's arithmetic
  // and twice that share of the error, and a prompt multiplies only its last row with the head.
  const bool is_bulk = !role.is_sensitive && (role.part == Part::post || role.part == Part::conv);
  if (format.encoding == Encoding::int8 && is_bulk && precision.activations == Activations::int8) {
    format.encoding = Encoding::int7;
  }
  return format;
}

}  // namespace

Precision Precision::named(std::string_view name) {
  std::string known;
  for (size_t bits = 0; bits < choices.size(); ++bits) {
    for (const Activations activations : {Activations::int8, Activations::bf16}) {
      const Precision precision{static_cast<Bits>(bits), activations};
      if (name == precision.short_name() || name == precision.name()) return precision;
    }
    known += fmt::format("{}, ", choices[bits].short_name);
  }
  fail("there is no precision '{:.80}'; use {}or a name such as A_BF16_W_INT4", name, known);
}

std::string Precision::name() const {
  const Choice& choice = choice_of(weights);
  if (!choice.format.is_integer()) return std::string(choice.name);
  return fmt::format("A_{}_W_{}", activations == Activations::int8 ? "INT8" : "BF16", choice.name);
}

std::string_view Precision::short_name() const { return choice_of(weights).short_name; }

WeightFormat format_for(Precision precision, const Role& role, Phase phase, int64_t inputs) {
  const auto kept =
      role.stored ? kept_format(precision.weights, *role.stored, phase) : std::nullopt;
  WeightFormat format = kept.value_or(new_format(precision, role, inputs));
  if (format.is_integer()) format.activations = precision.activations;
  return format;
}

}  // namespace thinbit
